#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "test/support/catch.h"

namespace tract::kernels::samples {

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInf = std::numeric_limits<float>::infinity();
using Shape = std::vector<int64_t>;

/// Seeded sizes and values.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine(seed) {}

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine() % (high - low + 1)); }
  bool chance(int one_in) { return between(1, one_in) == 1; }

  std::vector<float> floats(size_t count, float low = -2, float high = 2) {
    std::vector<float> values(count);
    for (float& value : values) value = low + (high - low) * static_cast<float>(engine() >> 8) * 0x1p-24F;
    return values;
  }

  /// Overwrites one value with a NaN and one with an infinity.
  void plant(std::vector<float>& values) {
    if (values.empty()) return;
    values[between(0, std::ssize(values) - 1)] = kNan;
    values[between(0, std::ssize(values) - 1)] = chance(2) ? kInf : -kInf;
  }

  /// Mostly short axes, some long, with at most `limit` elements.
  Shape shape(int64_t rank, int64_t limit) {
    Shape dims(rank);
    for (int64_t& dim : dims) {
      dim = between(1, std::min<int64_t>(limit, chance(2) ? 5 : chance(4) ? 700 : 40));
      limit /= dim;
    }
    std::shuffle(dims.begin(), dims.end(), engine);
    return dims;
  }

  std::mt19937 engine;
};

inline int64_t volume(const Shape& shape) {
  int64_t count = 1;
  for (int64_t dim : shape) count *= dim;
  return count;
}

inline Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

/// Where element `index` of `shape`, in row-major order, lies under `strides`.
inline int64_t offset_of(int64_t index, const Shape& shape, const Shape& strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) offset += index % shape[axis] * strides[axis];
  return offset;
}

/// NaN matches only NaN, and an infinity only itself.
inline void require_close(std::span<const float> got, std::span<const float> want, double rtol, double atol) {
  REQUIRE(got.size() == want.size());
  for (size_t i = 0; i < got.size(); ++i) {
    const bool close = std::isfinite(want[i]) ? std::abs(got[i] - want[i]) <= atol + rtol * std::abs(want[i])
                                              : got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]));
    if (!close) FAIL("element " << i << " is " << got[i] << ", not " << want[i] << ": off by " << got[i] - want[i]);
  }
}

}  // namespace tract::kernels::samples
