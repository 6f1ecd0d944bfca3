#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tract::kernels {

class Threads;

/// dst[i · dst_strides] = src[i · src_strides] for each index i of a shape: a transpose, slice, broadcast, reversal,
/// or one part of a tiling, padding or concatenation. Strides are in elements, and may be zero or negative.
/// The elements read and those written must not overlap. Allocates nothing.
class StridedCopy {
 public:
  /// Counts only axes longer than 1.
  static constexpr size_t kMaxRank = 32;

  /// Byte strides of one axis.
  struct Axis {
    int64_t size = 1;
    int64_t dst = 0;
    int64_t src = 0;
  };
  /// Copies rows x columns units of `unit` bytes.
  using PlaneCopy = void (*)(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t unit);

  /// Copies nothing.
  StridedCopy() = default;
  StridedCopy(size_t element_size, std::span<const int64_t> shape, std::span<const int64_t> dst_strides,
              std::span<const int64_t> src_strides);

  void run(void* dst, const void* src, Threads* threads = nullptr) const;

 private:
  void walk(char* dst, const char* src, size_t axis, int64_t count) const;

  std::array<Axis, kMaxRank> axes_;  // Outermost first; the last two are the plane.
  size_t rank_ = 0;
  size_t unit_ = 0;
  size_t bytes_ = 0;
  int64_t dst_offset_ = 0;
  int64_t src_offset_ = 0;
  PlaneCopy copy_plane_ = nullptr;
};

/// Prepares and runs a `StridedCopy`.
void strided_copy(void* dst, const void* src, size_t element_size, std::span<const int64_t> shape,
                  std::span<const int64_t> dst_strides, std::span<const int64_t> src_strides);

}  // namespace tract::kernels
