#include "core/kernels/integer/means.h"

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/integer/means.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/integer/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

namespace {

// The pixels of one window that lie in the image.
struct ByteWindow {
  const uint8_t* first;
  size_t rows, row_step, columns, column_step;
  // Of the whole tensor. Reading past a pixel is cheaper than a partial load.
  const uint8_t* end;
};

HWY_INLINE void store_maximum(const ByteWindow& window, size_t channels, uint8_t sign_bit, uint8_t* out) {
  // Narrower than a whole vector: it crosses fewer cache lines, and there are seldom more channels.
  const hn::CappedTag<uint8_t, 32> d;
  const auto flip = hn::Set(d, sign_bit);
  for (size_t channel = 0; channel < channels; channel += hn::MaxLanes(d)) {
    auto greatest = hn::Zero(d);
    for (size_t row = 0; row < window.rows; ++row) {
      const uint8_t* at = window.first + row * window.row_step + channel;
      for (size_t column = 0; column < window.columns; ++column, at += window.column_step)
        greatest = hn::Max(greatest, hn::Xor(load_up_to(d, at, window.end - at), flip));
    }
    store_up_to(d, hn::Xor(greatest, flip), out + channel, channels - channel);
  }
}

HWY_INLINE WordVector sum_of(const ByteWindow& window, size_t channel, uint8_t sign_bit) {
  WordVector sum = hn::Zero(Words());
  for (size_t row = 0; row < window.rows; ++row) {
    const uint8_t* at = window.first + row * window.row_step + channel;
    for (size_t column = 0; column < window.columns; ++column, at += window.column_step)
      sum = hn::Add(sum, load_as_unsigned(at, window.end - at, sign_bit));
  }
  return sum;
}

HWY_INLINE void store_mean(const ByteWindow& window, size_t channels, uint8_t sign_bit, uint8_t* out) {
  const auto count = static_cast<int32_t>(window.rows * window.columns);
  const Vector half_count = splat(static_cast<float>(count) / 2);
  for (size_t channel = 0; channel < channels; channel += kLanes) {
    const Vector sum =
        hn::ConvertTo(Floats(), hn::Sub(sum_of(window, channel, sign_bit), hn::Set(Words(), sign_bit * count)));
    const Vector mean = hn::Div(hn::Add(sum, hn::CopySignToAbs(half_count, sum)), splat(static_cast<float>(count)));
    store_from_unsigned(hn::Add(hn::ConvertTo(Words(), mean), hn::Set(Words(), sign_bit)), out + channel,
                        channels - channel, sign_bit);
  }
}

// The four neighbours, as unsigned values.
struct Neighbours {
  WordVector top_left, top_right, bottom_left, bottom_right;
};

HWY_INLINE WordVector between(WordVector first, WordVector second, float weight) {
  const WordVector steps = hn::Set(Words(), static_cast<int32_t>(weight * 1024));
  return hn::Add(hn::ShiftLeft<10>(first), hn::Mul(hn::Sub(second, first), steps));
}

HWY_INLINE WordVector signed_mean(const Neighbours& n, float down, float across) {
  const WordVector sum =
      between(between(n.top_left, n.top_right, across), between(n.bottom_left, n.bottom_right, across), down);
  const WordVector sign = hn::ShiftRight<31>(hn::Sub(sum, hn::Set(Words(), 128 << 20)));
  return hn::ShiftRight<20>(hn::Add(sum, hn::Add(hn::Set(Words(), 1 << 19), sign)));
}

HWY_INLINE Vector weighed(WordVector pixels, float down, float across) {
  return hn::Mul(hn::Mul(hn::ConvertTo(Floats(), pixels), splat(down)), splat(across));
}

HWY_INLINE WordVector unsigned_mean(const Neighbours& n, float down, float across) {
  Vector sum = hn::Add(weighed(n.top_left, 1 - down, 1 - across), weighed(n.bottom_left, down, 1 - across));
  sum = hn::Add(hn::Add(sum, weighed(n.top_right, 1 - down, across)), weighed(n.bottom_right, down, across));
  return hn::ConvertTo(Words(), hn::Add(sum, splat(0.5F)));
}

}  // namespace

void pool_bytes(const BytePool& pool, const uint8_t* x, Interval rows, uint8_t* out) {
  const WindowAxis down = pool.window.y, across = pool.window.x;
  const size_t channels = pool.channels, row_size = across.input * channels;
  const uint8_t* end = x + pool.window.input_pixels() * channels;
  const uint8_t sign_bit = sign_bit_of(pool.type);
  out += rows.begin * across.output * channels;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const ptrdiff_t top = down.first_input(row % down.output);
    const Interval lines = down.inside(top, down.kernel);
    const uint8_t* line = x + (row / down.output * down.input + top + lines.begin) * row_size;
    for (size_t column = 0; column < across.output; ++column, out += channels) {
      const ptrdiff_t left = across.first_input(column);
      const Interval taps = across.inside(left, across.kernel);
      const ByteWindow window{
          line + (left + taps.begin) * channels, lines.size(), row_size, taps.size(), channels, end};
      pool.takes_maximum ? store_maximum(window, channels, sign_bit, out) : store_mean(window, channels, sign_bit, out);
    }
  }
}

void sum_bytes(Stored type, int32_t zero_point, const uint8_t* x, size_t length, size_t inner, int32_t* sums) {
  const uint8_t sign_bit = sign_bit_of(type);
  const int32_t offset = (zero_point + sign_bit) * static_cast<int32_t>(length);
  if (inner == 1) {
    const ByteWindow vectors{x, 1, 0, length / kLanes, kLanes, x + length};
    int32_t sum = hn::GetLane(hn::SumOfLanes(Words(), sum_of(vectors, 0, sign_bit)));
    for (size_t i = length / kLanes * kLanes; i < length; ++i) sum += x[i] ^ sign_bit;
    *sums = sum - offset;
    return;
  }
  const ByteWindow window{x, 1, 0, length, inner, x + length * inner};
  for (size_t i = 0; i < inner; i += kLanes)
    store_up_to(Words(), hn::Sub(sum_of(window, i, sign_bit), hn::Set(Words(), offset)), sums + i, inner - i);
}

void resize_bytes(const ByteResize& resize, const uint8_t* image, size_t index, uint8_t* out) {
  const ByteResize::Sample row = resize.rows[index];
  const size_t channels = resize.channels;
  const uint8_t sign_bit = sign_bit_of(resize.type);
  for (const ByteResize::Sample column : resize.columns) {
    for (size_t i = 0; i < channels; i += kLanes) {
      const uint8_t *top = image + row.first + i, *bottom = image + row.second + i;
      const size_t count = channels - i;
      const Neighbours n{load_as_unsigned(top + column.first, count, sign_bit),
                         load_as_unsigned(top + column.second, count, sign_bit),
                         load_as_unsigned(bottom + column.first, count, sign_bit),
                         load_as_unsigned(bottom + column.second, count, sign_bit)};
      const WordVector mean =
          sign_bit != 0 ? signed_mean(n, row.weight, column.weight) : unsigned_mean(n, row.weight, column.weight);
      store_from_unsigned(mean, out + i, count, sign_bit);
    }
    out += channels;
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

void BytePool::run(const uint8_t* x, Interval rows, uint8_t* out) const {
  TRACT_DISPATCH(pool_bytes)(*this, x, rows, out);
}

void sum_bytes(Stored type, int32_t zero_point, const uint8_t* x, size_t length, size_t inner, int32_t* sums) {
  TRACT_DISPATCH(sum_bytes)(type, zero_point, x, length, inner, sums);
}

void ByteResize::run_row(const uint8_t* image, size_t row, uint8_t* out) const {
  TRACT_DISPATCH(resize_bytes)(*this, image, row, out);
}

}  // namespace tract::kernels
#endif
