#include "core/kernels/integer/staging.h"

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/integer/staging.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/integer/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {

using namespace lanes;

namespace {

// Writes whole vectors, from left to right, so that each write covers what the last one spilled.
template <bool kWidens>
class RowWriter {
 public:
  HWY_INLINE RowWriter(const Staging& staging, const uint8_t* end, int32_t zero_point)
      : end_(end),
        padding_(hn::BitCast(Bytes(), hn::Set(Shorts(), padding_bits(staging, zero_point)))),
        flip_(static_cast<uint8_t>(staging.offset)) {}

  HWY_INLINE void pad(uint8_t* to, size_t bytes) const {
    for (size_t i = 0; i < bytes; i += kBlock) hn::StoreU(padding_, Bytes(), to + i);
  }

  // `bytes` counts the source. Unless it `kMayEnd`, the tensor has a whole vector more.
  template <bool kMayEnd = true>
  HWY_INLINE void copy(const uint8_t* from, size_t bytes, uint8_t* to) const {
    const std::conditional_t<kWidens, hn::Half<Bytes>, Bytes> d;
    for (size_t i = 0; i < bytes; i += hn::MaxLanes(d)) {
      const auto v = hn::Xor(load_up_to(d, from + i, kMayEnd ? end_ - (from + i) : kBlock), hn::Set(d, flip_));
      if constexpr (kWidens) {
        hn::StoreU(hn::BitCast(Bytes(), hn::PromoteTo(Shorts(), v)), Bytes(), to + 2 * i);
      } else {
        hn::StoreU(v, d, to + i);
      }
    }
  }

  // `count` pixels, which lie `step` bytes apart.
  HWY_INLINE void gather(const uint8_t* from, size_t step, size_t count, size_t bytes, uint8_t* to) const {
    const size_t staged = kWidens ? 2 * bytes : bytes;
    const uint8_t* const last = to + count * staged;
    if (static_cast<size_t>(end_ - from) < count * step + kBlock) {
      for (; to != last; from += step, to += staged) copy(from, bytes, to);
    } else if (staged <= kBlock) {
      for (; to != last; from += step, to += staged) copy<false>(from, 1, to);
    } else {
      for (; to != last; from += step, to += staged) copy<false>(from, bytes, to);
    }
  }

 private:
  using Shorts = hn::ScalableTag<uint16_t>;

  static uint16_t padding_bits(const Staging& staging, int32_t zero_point) {
    const int32_t value = zero_point + staging.offset;
    return static_cast<uint16_t>(staging.element_bytes() == 1 ? (value & 0xFF) * 0x101 : value);
  }

  const uint8_t* end_;
  ByteVector padding_;
  uint8_t flip_;
};

// Which stored row or column lies at a position of the spread image. Beyond any size if none does.
HWY_INLINE size_t stored_index(ptrdiff_t position, size_t spread) {
  const auto index = static_cast<size_t>(position);
  if (spread == 1) return index;
  return position >= 0 && index % spread == 0 ? index / spread : SIZE_MAX;
}

template <bool kWidens>
void stage_as(const Staging& s, const uint8_t* images, size_t image, Interval rows, int32_t zero_point, uint8_t* to) {
  const WindowAxis y = s.window.y, x = s.window.x;
  const size_t pixel = s.channels * bytes_of(s.type), row = x.input * pixel;
  const size_t staged_pixel = s.pixel_bytes(), phase_bytes = s.phase_bytes(), row_bytes = s.row_bytes();
  const size_t phases = s.phases, columns = divide_up(x.reach(), phases), count = s.rows_under(rows.size());
  const RowWriter<kWidens> writer(s, images + s.window.batch * y.input * row, zero_point);
  images += image * y.input * row;
  const ptrdiff_t top = y.first_input(rows.begin);

  if (x.pad == 0 && columns == x.input && phases == 1 && s.spread_x == 1 && s.spread_y == 1) {
    const Interval inside = WindowAxis{.input = y.input}.inside(top, count);
    writer.pad(to, inside.begin * row_bytes);
    if (inside.size() > 0)
      writer.copy(images + (top + inside.begin) * row, inside.size() * row, to + inside.begin * row_bytes);
    return writer.pad(to + inside.end * row_bytes, (count - inside.end) * row_bytes);
  }

  for (size_t i = 0; i < count; ++i) {
    const size_t line = stored_index(top + static_cast<ptrdiff_t>(i), s.spread_y);
    if (line >= y.input) {
      writer.pad(to + i * row_bytes, row_bytes);
      continue;
    }
    const uint8_t* from = images + line * row;
    for (size_t phase = 0; phase < phases; ++phase) {
      uint8_t* out = to + i * row_bytes + phase * phase_bytes;
      const ptrdiff_t left = static_cast<ptrdiff_t>(phase) - x.pad;
      for (size_t j = 0; s.spread_x > 1 && j < columns; ++j, out += staged_pixel) {
        const size_t source = stored_index(left + static_cast<ptrdiff_t>(j), s.spread_x);
        source < x.input ? writer.copy(from + source * pixel, pixel, out) : writer.pad(out, staged_pixel);
      }
      if (s.spread_x > 1) continue;
      const Interval inside = WindowAxis{.input = x.input, .dilation = phases}.inside(left, columns);
      writer.pad(out, inside.begin * staged_pixel);
      if (inside.size() > 0) {
        const uint8_t* first = from + (left + inside.begin * phases) * pixel;
        uint8_t* middle = out + inside.begin * staged_pixel;
        phases == 1 ? writer.copy(first, inside.size() * pixel, middle)
                    : writer.gather(first, phases * pixel, inside.size(), pixel, middle);
      }
      writer.pad(out + inside.end * staged_pixel, (columns - inside.end) * staged_pixel);
    }
  }
}

}  // namespace

void stage_rows(const Staging& staging, const uint8_t* images, size_t image, Interval rows, int32_t zero_point,
                uint8_t* to) {
  (staging.widens ? stage_as<true> : stage_as<false>)(staging, images, image, rows, zero_point, to);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

bool Staging::is_compact() const {
  const auto real = [](size_t size) { return static_cast<double>(size); };
  const double padded = real(window.y.reach()) * real(window.x.reach() + phases);
  const double useful = real(window.y.input * window.x.input) + real(window.y.output * window.x.output);
  // Offsets within a band have 32 bits.
  const double band = real(rows_under(2 * window.y.kernel * window.y.dilation)) * real(window.x.reach() + phases);
  return padded <= 16 * useful + 0x1p16 && band * real(pixel_bytes()) < 0x1p31;
}

size_t Staging::band_rows(size_t bytes) const {
  // The rows that two bands share are staged twice, so a band has at least as many of its own.
  const size_t shared = rows_under(1) - 1;
  return std::clamp<size_t>(std::max(bytes / row_bytes(), 2 * shared) / window.y.stride, 1, window.y.output);
}

size_t Staging::tap_offset(size_t y, size_t x) const {
  const size_t column = x * window.x.dilation;
  return y * window.y.dilation * row_bytes() + column % phases * phase_bytes() + column / phases * pixel_bytes();
}

void Staging::run(const std::byte* images, size_t image, Interval rows, int32_t zero_point, std::byte* to) const {
  TRACT_DISPATCH_TO(isa, stage_rows)
  (*this, reinterpret_cast<const uint8_t*>(images), image, rows, zero_point, reinterpret_cast<uint8_t*>(to));
}

}  // namespace tract::kernels
#endif
