#include "core/kernels/resize.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/kernels/dispatch.h"
#include "core/kernels/gather.h"
#include "core/kernels/sizes.h"
#include "core/kernels/split_work.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/resize.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

HWY_INLINE Vector blend(Vector low, Vector high, Vector weight) { return hn::MulAdd(hn::Sub(high, low), weight, low); }

/// `y` has room for one more vector.
void blend_columns(const float* x, size_t channels, std::span<const Blend> columns, float* y) {
  if (channels == 1) {
    for (const Blend& from : columns) *y++ = x[from.low] + (x[from.high] - x[from.low]) * from.weight;
    return;
  }
  const size_t rest = channels % kCount;
  const size_t whole = channels - rest;
  for (const Blend& from : columns) {
    const float* low = x + from.low * channels;
    const float* high = x + from.high * channels;
    const Vector weight = splat(from.weight);
    for (size_t at = 0; at < whole; at += kCount) store(blend(load(low + at), load(high + at), weight), y + at);
    if (rest > 0) store(blend(load_first(low + whole, rest), load_first(high + whole, rest), weight), y + whole);
    y += channels;
  }
}

/// `low` and `high` have room for one more vector.
void blend_rows(const float* low, const float* high, float weight, size_t count, float* y) {
  const Vector share = splat(weight);
  size_t at = 0;
  for (; at + kCount <= count; at += kCount) store(blend(load(low + at), load(high + at), share), y + at);
  if (at < count) store_first(blend(load(low + at), load(high + at), share), y + at, count - at);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

size_t padded_row(size_t floats) { return round_up(floats, kLineFloats) + kLineFloats; }

}  // namespace

size_t bilinear_scratch_bytes(size_t result_width, size_t channels, int threads) {
  return 2 * padded_row(result_width * channels) * sizeof(float) * threads;
}

void resize_bilinear(const float* x, ImageBatch images, std::span<const Blend> rows, std::span<const Blend> columns,
                     float* y, std::byte* scratch, Threads* threads) {
  const size_t length = columns.size() * images.channels;
  const size_t padded = padded_row(length);
  split_work(threads, images.count * rows.size(), length / 2, [&](size_t begin, size_t end, int worker) {
    float* const buffers = reinterpret_cast<float*>(scratch) + 2 * padded * worker;
    // Neighbouring source rows differ in parity, so each keeps its buffer for as long as it is needed.
    int64_t held[2] = {-1, -1};
    const auto widened = [&](int64_t source_row, size_t buffer) {
      if (std::exchange(held[buffer], source_row) != source_row) {
        const float* row = x + source_row * images.width * images.channels;
        TRACT_DISPATCH(blend_columns)(row, images.channels, columns, buffers + buffer * padded);
      }
      return buffers + buffer * padded;
    };
    for (size_t row = begin; row < end; ++row) {
      const Blend& from = rows[row % rows.size()];
      const auto top = static_cast<int64_t>(row / rows.size() * images.height);
      const float* low = widened(top + from.low, from.low % 2);
      const float* high = from.high == from.low ? low : widened(top + from.high, 1 - from.low % 2);
      TRACT_DISPATCH(blend_rows)(low, high, from.weight, length, y + row * length);
    }
  });
}

void resize_nearest(const void* x, ImageBatch images, size_t element_size, std::span<const int64_t> rows,
                    std::span<const int64_t> columns, void* y, Threads* threads) {
  const size_t pixel = images.channels * element_size;
  const size_t length = columns.size() * pixel;
  if (length == 0) return;
  split_work(threads, images.count * rows.size(), length / 16, [&](size_t begin, size_t end, int) {
    for (size_t row = begin, last = 0; row < end; ++row) {
      const size_t source = row / rows.size() * images.height + rows[row % rows.size()];
      char* to = static_cast<char*>(y) + row * length;
      if (row > begin && source == last) {
        std::memcpy(to, to - length, length);
      } else {
        gather_rows(to, static_cast<const char*>(x) + source * images.width * pixel, pixel, columns);
      }
      last = source;
    }
  });
}

}  // namespace tract::kernels
#endif
