#pragma once

#include <cstddef>
#include <map>

#include "core/facts/fact.h"

namespace tract {

/// Of a tensor whose type and shape are fixed.
size_t bytes_of(const Fact& fact);

/// Refuses a tensor that is known to be past the memory limit.
void require_memory_for(const Fact& fact);

/// Hands out offsets in one block of memory. The lowest that fits is taken, so that memory is reused while it is
/// still in cache.
class ArenaLayout {
 public:
  size_t take(size_t bytes);
  void give_back(size_t offset, size_t bytes);
  size_t size() const { return size_; }

 private:
  /// Gaps by offset. No two touch.
  std::map<size_t, size_t> gaps_;
  size_t size_ = 0;
};

}  // namespace tract
