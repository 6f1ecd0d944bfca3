#include "core/base/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "core/base/cgroup.h"
#include "core/base/error.h"
#include "core/base/option_scope.h"
#include "core/base/text.h"

namespace tract {
namespace {

constexpr int64_t kDefaultLoopIterations = 1'000'000;

std::atomic<size_t> claimed_by_process = 0;

size_t machine_limit() {
  size_t limit = size_t(sysconf(_SC_PHYS_PAGES)) * size_t(sysconf(_SC_PAGE_SIZE));
  limit = std::min(limit, cgroup_memory_limit().value_or(limit));
  if (rlimit address_space{}; getrlimit(RLIMIT_AS, &address_space) == 0) {
    limit = std::min<size_t>(limit, address_space.rlim_cur);
  }
  return limit;
}

const MemoryBudget& budget_in_force() {
  static constinit const MemoryBudget none;
  const MemoryBudget* budget = options_in_force().memory;
  return budget ? *budget : none;
}

bool fits(const MemoryBudget& budget, size_t bytes) {
  // Any machine that runs the program has this much, which spares a small model the reading of the limits.
  constexpr size_t kSurelyThere = 8 << 20;
  const size_t in_use = budget.in_use();
  const auto fits_in = [&](size_t limit) { return bytes <= limit && in_use <= limit - bytes; };
  return (!budget && fits_in(kSurelyThere)) || fits_in(budget.limit());
}

void require_room(const MemoryBudget& budget, size_t bytes, std::string_view what) {
  if (fits(budget, bytes)) return;
  fail_with_hint(
      fmt::format("{} needs {} of memory, and the limit is {} with {} in use", what, describe_bytes(double(bytes)),
                  describe_bytes(double(budget.limit())), describe_bytes(double(budget.in_use()))),
      "use smaller inputs, or raise --max-memory if the machine has more");
}

}  // namespace

struct MemoryBudget::Account {
  size_t limit = 0;
  std::atomic<size_t> claimed = 0;
};

MemoryBudget::MemoryBudget(size_t bytes) : account_(std::make_shared<Account>()) { account_->limit = bytes; }

size_t MemoryBudget::limit() const {
  if (account_) return account_->limit;
  static const size_t limit = machine_limit();
  return limit;
}

size_t MemoryBudget::in_use() const { return account_ ? account_->claimed : claimed_by_process; }

int64_t iteration_limit() { return options_in_force().loop_iterations.value_or(kDefaultLoopIterations); }

bool fits_in_memory(size_t bytes) { return fits(budget_in_force(), bytes); }

void require_memory(size_t bytes, std::string_view what) { require_room(budget_in_force(), bytes, what); }

MemoryClaim::MemoryClaim(size_t bytes, std::string_view what) : budget_(budget_in_force()) { grow(bytes, what); }

void MemoryClaim::grow(size_t bytes, std::string_view what) {
  require_room(budget_, bytes, what);
  claimed_by_process += bytes;
  if (budget_) budget_.account_->claimed += bytes;
  bytes_ += bytes;
}

MemoryClaim::~MemoryClaim() {
  claimed_by_process -= bytes_;
  if (budget_) budget_.account_->claimed -= bytes_;
}

}  // namespace tract
