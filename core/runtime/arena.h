#pragma once

#include <cstddef>
#include <map>

namespace tract {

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
