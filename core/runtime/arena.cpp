#include "core/runtime/arena.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/base/limits.h"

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
  bytes = in_cache_lines(bytes);
  for (const auto& gap : gaps_) {
    const size_t offset = gap.first, length = gap.second;
    if (length < bytes && offset + length != size_) continue;
    gaps_.erase(offset);
    if (length > bytes) gaps_.emplace(offset + bytes, length - bytes);
    size_ = std::max<size_t>(size_, checked_add(int64_t(offset), int64_t(bytes)));
    return offset;
  }
  size_ = checked_add(int64_t(size_), int64_t(bytes));
  return size_ - bytes;
}

void ArenaLayout::give_back(size_t offset, size_t bytes) {
  const auto gap = gaps_.emplace(offset, in_cache_lines(bytes)).first;
  const auto absorb_next = [&](auto first) {
    const auto next = std::next(first);
    if (next == gaps_.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    gaps_.erase(next);
  };
  absorb_next(gap);
  if (gap != gaps_.begin()) absorb_next(std::prev(gap));
}

}  // namespace tract
