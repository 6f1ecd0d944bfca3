#include "core/model/context_pool.h"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace tract {

struct ContextPool::Idle {
  std::mutex mutex;
  std::condition_variable has_one;
  std::deque<Context> all;
  /// The last is the likeliest to be in cache.
  std::vector<Context*> contexts;
};

ContextPool::ContextPool(Runnable runnable)
    : runnable_(std::move(runnable)), has_state_(runnable_.has_state()), idle_(std::make_unique<Idle>()) {}
ContextPool::ContextPool(ContextPool&&) noexcept = default;
ContextPool::~ContextPool() = default;

ContextPool::Loan ContextPool::borrow() const {
  std::unique_lock lock(idle_->mutex);
  if (idle_->contexts.empty() && (!has_state_ || idle_->all.empty())) {
    idle_->contexts.reserve(idle_->all.size() + 1);  // so that giving one back cannot fail
    return {&idle_->all.emplace_back(runnable_.start()), {idle_.get()}};
  }
  idle_->has_one.wait(lock, [&] { return !idle_->contexts.empty(); });
  Loan loan(idle_->contexts.back(), {idle_.get()});
  idle_->contexts.pop_back();
  return loan;
}

void ContextPool::GiveBack::operator()(Context* context) const {
  const std::lock_guard lock(idle->mutex);
  idle->contexts.push_back(context);
  idle->has_one.notify_one();
}

}  // namespace tract
