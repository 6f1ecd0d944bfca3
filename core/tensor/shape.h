#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace tract {

using Ints = std::vector<int64_t>;
using Shape = Ints;

/// The number of elements. A negative dim or an overflow is an Error.
int64_t volume(std::span<const int64_t> shape);

/// Row-major strides, in elements.
Ints strides_of(std::span<const int64_t> shape);

/// Strides that read a tensor of shape `from` as if it had been broadcast to `to`.
Ints broadcast_strides(std::span<const int64_t> from, std::span<const int64_t> to);

/// An axis in [0, rank), where a negative one counts from the end. Out of range is an Error.
int resolve_axis(int64_t axis, size_t rank);

/// A shape seen as [outer, length, inner] around one axis.
struct AxisSplit {
  int64_t outer, length, inner;
};
AxisSplit split_at(std::span<const int64_t> shape, int axis);

/// Steps `index` to the next position of `shape` in row-major order; false once it wraps round to zeros.
bool next_index(std::span<int64_t> index, std::span<const int64_t> shape);

/// "[1,28,28]".
std::string to_string(std::span<const int64_t> ints);

}  // namespace tract
