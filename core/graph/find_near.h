#pragma once

#include <algorithm>
#include <vector>

namespace tract {

/// An item that is known to be there. A long list is searched outwards from where the last such search ended: passes
/// go through a tensor's thousands of readers, or a node's inputs, nearly in order, which this keeps linear.
template <class T>
T& find_near_last(std::vector<T>& items, const T& wanted) {
  constexpr size_t kShort = 256;
  if (items.size() <= kShort) return *std::ranges::find(items, wanted);
  thread_local size_t last = 0;
  const size_t start = std::min(last, items.size() - 1);
  for (size_t distance = 0;; ++distance) {
    if (start + distance < items.size() && items[start + distance] == wanted) return items[last = start + distance];
    if (distance <= start && items[start - distance] == wanted) return items[last = start - distance];
  }
}

}  // namespace tract
