#include "core/graph/kernel.h"

#include <mutex>

#include "core/base/limits.h"

namespace tract {

Session::Session(int thread_count) : threads(thread_count), max_iterations(iteration_limit()) {}
Session::~Session() = default;

KernelState::~KernelState() = default;
void KernelState::freeze(const std::string& /*key*/, FrozenState& /*frozen*/) const {}
void KernelState::thaw(const std::string& /*key*/, const FrozenState& /*frozen*/) {}

Kernel::~Kernel() = default;
std::unique_ptr<KernelState> Kernel::make_state(Session& /*session*/) const { return nullptr; }

struct WeightCache::Entries {
  struct Entry {
    /// Keeps the address in the key from being used again.
    Tensor source;
    std::shared_ptr<const void> packed;
  };

  std::recursive_mutex mutex;
  std::map<std::pair<const std::byte*, std::string>, Entry> by_key;
  size_t size_after_sweep = 0;
};

WeightCache::WeightCache() : entries_(std::make_unique<Entries>()) {}
WeightCache::~WeightCache() = default;

std::shared_ptr<const void> WeightCache::find(const Tensor& source, const std::string& layout,
                                              FunctionRef<std::shared_ptr<const void>()> pack) {
  const std::lock_guard lock(entries_->mutex);
  auto& by_key = entries_->by_key;
  std::pair key(source.unaligned_data(), layout + to_string(source.shape()));
  if (const auto found = by_key.find(key); found != by_key.end()) return found->second.packed;
  // What no plan uses any more goes, or a run over ever new shapes would grow without end.
  if (by_key.size() > 2 * entries_->size_after_sweep) {
    std::erase_if(by_key, [](const auto& item) { return item.second.packed.use_count() == 1; });
    entries_->size_after_sweep = by_key.size();
  }
  std::shared_ptr<const void> packed = pack();
  source.release_pages();
  by_key.emplace(std::move(key), Entries::Entry{source, packed});
  return packed;
}

}  // namespace tract
