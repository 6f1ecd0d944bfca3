#include "core/runtime/arena.h"

#include <algorithm>
#include <utility>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/kernels/sizes.h"

namespace tract {
namespace {

size_t in_cache_lines(size_t bytes) { return std::max<size_t>(checked_add(int64_t(bytes), 63) / 64, 1) * 64; }

}  // namespace

size_t bytes_of(const Fact& fact) { return checked_mul(volume(*fact.fixed_shape()), int64_t(size_of(*fact.type))); }

void require_memory_for(const Fact& fact) {
  if (fact.is_fixed() && !fits_in_memory(bytes_of(fact)))
    require_memory(bytes_of(fact), "its result " + fact.to_string());
}

size_t ArenaLayout::take(size_t bytes) {
  // A far larger berth is kept for a tensor that needs it.
  constexpr size_t kMostSlack = 16;
  bytes = in_cache_lines(bytes);
  auto chosen = vacant_.lower_bound(bytes);
  if (chosen == vacant_.end() || chosen->first / kMostSlack > bytes) {
    if (chosen == vacant_.begin()) {
      berths_.push_back({bytes});
      return berths_.size() - 1;
    }
    --chosen;
  }
  const size_t berth = vacant_.extract(chosen).mapped();
  berths_[berth].bytes = std::max(berths_[berth].bytes, bytes);
  return berth;
}

void ArenaLayout::give_back(size_t berth) {
  vacant_.emplace_hint(vacant_.lower_bound(berths_[berth].bytes), berths_[berth].bytes, berth);
}

size_t ArenaLayout::finish() {
  int64_t size = 0;
  for (Berth& berth : berths_) berth.offset = std::exchange(size, checked_add(size, int64_t(berth.bytes)));
  return size;
}

size_t ArenaLayout::offset_of(size_t berth, size_t bytes) const {
  return berths_[berth].offset + kernels::centring_offset(berths_[berth].bytes, bytes);
}

}  // namespace tract
