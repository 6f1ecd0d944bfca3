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

size_t bytes_of(const Fact& fact) { return checked_mul(*fact.size().integer(), int64_t(size_of(*fact.type))); }

void require_memory_for(const Fact& fact) {
  if (fact.is_fixed() && !fits_in_memory(bytes_of(fact)))
    require_memory(bytes_of(fact), "its result " + fact.to_string());
}

size_t ArenaLayout::take(size_t bytes) {
  // A far larger block is kept for a tensor that needs it.
  constexpr size_t kMaxSlack = 16;
  bytes = in_cache_lines(bytes);
  auto chosen = vacant_.lower_bound(bytes);
  if (chosen == vacant_.end() || chosen->first / kMaxSlack > bytes) {
    if (chosen == vacant_.begin()) {
      blocks_.push_back({bytes});
      return blocks_.size() - 1;
    }
    --chosen;
  }
  const size_t block = vacant_.extract(chosen).mapped();
  blocks_[block].bytes = std::max(blocks_[block].bytes, bytes);
  return block;
}

void ArenaLayout::give_back(size_t block) {
  vacant_.emplace_hint(vacant_.lower_bound(blocks_[block].bytes), blocks_[block].bytes, block);
}

size_t ArenaLayout::finish() {
  int64_t size = 0;
  for (Block& block : blocks_) block.offset = std::exchange(size, checked_add(size, int64_t(block.bytes)));
  return size;
}

size_t ArenaLayout::offset_of(size_t block, size_t bytes) const {
  return blocks_[block].offset + kernels::centring_offset(blocks_[block].bytes, bytes);
}

}  // namespace tract
