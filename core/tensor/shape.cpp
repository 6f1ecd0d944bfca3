#include "core/tensor/shape.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/base/error.h"

namespace tract {

int64_t volume(std::span<const int64_t> shape) {
  // Zeros are left out of the product, so that the strides of an empty tensor cannot overflow either.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t dim : shape) {
    if (dim < 0) fail("the shape {} has a negative dimension", to_string(shape));
    empty |= dim == 0;
    if (dim && __builtin_mul_overflow(count, dim, &count)) fail("the shape {} has too many elements", to_string(shape));
  }
  return empty ? 0 : count;
}

Ints strides_of(std::span<const int64_t> shape) {
  Ints strides(shape.size(), 1);
  for (size_t i = shape.size(); i-- > 1;) strides[i - 1] = checked_mul(strides[i], shape[i]);
  return strides;
}

Ints broadcast_strides(std::span<const int64_t> from, std::span<const int64_t> to) {
  Ints strides = strides_of(from);
  for (size_t i = 0; i < from.size(); ++i) {
    if (from[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return strides;
}

int resolve_axis(int64_t axis, size_t rank) {
  const auto count = int64_t(rank);
  if (axis < -count || axis >= count) fail("axis {} is out of range for rank {}", axis, rank);
  return int(axis < 0 ? axis + count : axis);
}

AxisSplit split_at(std::span<const int64_t> shape, int axis) {
  return {volume(shape.first(axis)), shape[axis], volume(shape.subspan(axis + 1))};
}

bool next_index(std::span<int64_t> index, std::span<const int64_t> shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

std::string to_string(std::span<const int64_t> ints) {
  std::string text = "[";
  for (size_t i = 0; i < ints.size(); ++i) text += (i ? "," : "") + std::to_string(ints[i]);
  return text + "]";
}

}  // namespace tract
