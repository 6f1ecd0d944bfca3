#pragma once

#include <algorithm>
#include <cstddef>

namespace tract::kernels {

inline constexpr size_t kCacheLine = 64;
inline constexpr size_t kLineFloats = kCacheLine / sizeof(float);

constexpr size_t divide_up(size_t value, size_t divisor) { return (value + divisor - 1) / divisor; }
constexpr size_t round_up(size_t value, size_t step) { return divide_up(value, step) * step; }

/// Where `size` items start if they lie in the middle of `room`, on a multiple of `grain`.
constexpr size_t centring_offset(size_t room, size_t size, size_t grain = kCacheLine) {
  return (room - size) / 2 / grain * grain;
}

/// The indices [begin, end).
struct Interval {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

/// One of `parts` nearly equal parts of [0, total), cut at multiples of `grain`.
constexpr Interval part_of(size_t total, size_t part, size_t parts, size_t grain = 1) {
  if (parts == 1) return {0, total};
  const size_t grains = divide_up(total, grain);
  return {std::min(total, grains * part / parts * grain), std::min(total, grains * (part + 1) / parts * grain)};
}

}  // namespace tract::kernels
