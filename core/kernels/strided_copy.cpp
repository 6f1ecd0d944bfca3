#include "core/kernels/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "core/kernels/dispatch.h"
#include "core/kernels/split_work.h"
#include "core/kernels/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/strided_copy.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/lanes-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Axis = StridedCopy::Axis;
// Wider vectors gain nothing here: they straddle a cache line at nearly every access.
using Words = hn::CappedTag<float, 8>;
constexpr int64_t kWords = hn::MaxLanes(Words());

template <class Move>
HWY_INLINE void each_unit(char* dst, const char* src, Axis rows, Axis columns, Move move) {
  for (int64_t row = 0; row < rows.size; ++row, dst += rows.dst, src += rows.src) {
    char* to = dst;
    const char* from = src;
    for (int64_t left = columns.size; left > 0; --left, to += columns.dst, from += columns.src) move(to, from);
  }
}

template <size_t kUnit>
void copy_fixed(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t /*unit*/) {
  each_unit(dst, src, rows, columns, [](char* to, const char* from) { std::memcpy(to, from, kUnit); });
}

/// For units of kPiece to 2 * kPiece bytes: two moves that overlap.
template <size_t kPiece>
void copy_ends(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t unit) {
  each_unit(dst, src, rows, columns, [last = unit - kPiece](char* to, const char* from) {
    std::memcpy(to, from, kPiece);
    std::memcpy(to + last, from + last, kPiece);
  });
}

void copy_long(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t unit) {
  each_unit(dst, src, rows, columns, [unit](char* to, const char* from) {
    // A long memcpy is a string move, which AMD cores run ten times slower if the target is just ahead of the source
    // within a page, as in a roll.
    const size_t lead = (reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from)) % 4096;
    const size_t piece = lead > 0 && lead < 64 ? 1024 : unit;
    for (size_t at = 0; at < unit; at += piece) std::memcpy(to + at, from + at, std::min(piece, unit - at));
  });
}

/// Each row of `dst` is dense, holds at least a vector, and repeats one unit.
template <class Unit>
void fill_rows(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t /*unit*/) {
  const hn::Repartition<Unit, Words> d;
  const hn::Repartition<uint8_t, Words> bytes;
  const int64_t last = columns.size * columns.dst - 4 * kWords;
  for (int64_t row = 0; row < rows.size; ++row) {
    Unit value;
    std::memcpy(&value, src + row * rows.src, sizeof value);
    const auto repeated = hn::BitCast(bytes, hn::Set(d, value));
    auto* to = reinterpret_cast<uint8_t*>(dst + row * rows.dst);
    for (int64_t at = 0; at < last; at += 4 * kWords) hn::StoreU(repeated, bytes, to + at);
    hn::StoreU(repeated, bytes, to + last);
  }
}

HWY_INLINE float* words(char* bytes) { return reinterpret_cast<float*>(bytes); }
HWY_INLINE const float* words(const char* bytes) { return reinterpret_cast<const float*>(bytes); }

void reverse_words(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t /*unit*/) {
  const Words d;
  const int64_t size = columns.size;
  for (int64_t row = 0; row < rows.size; ++row) {
    float* to = words(dst + row * rows.dst);
    const float* from = words(src + row * rows.src) - (kWords - 1);
    for (int64_t next = 0; next < size; next += kWords) {
      const int64_t at = std::min(next, size - kWords);
      hn::StoreU(hn::Reverse(d, hn::LoadU(d, from - at)), d, to + at);
    }
  }
}

/// `dst` is dense along the columns, and `src` along the rows. Tiles at the far edges overlap their neighbours.
template <class D>
void transpose_words(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t /*unit*/) {
  const D d;
  constexpr int64_t kLanes = hn::MaxLanes(D());
  const int64_t last_row = rows.size - 4;
  const int64_t last_column = columns.size - kLanes;
  const int64_t dst_stride = rows.dst / 4;
  const int64_t src_stride = columns.src / 4;
  for (int64_t top = 0; top < last_row + 4; top += tuning::kTransposeBandRows) {
    for (int64_t left = 0; left < last_column + kLanes; left += tuning::kTransposeBandColumns) {
      const int64_t bottom = std::min(top + tuning::kTransposeBandRows, last_row + 4);
      const int64_t right = std::min(left + tuning::kTransposeBandColumns, last_column + kLanes);
      for (int64_t next_row = top; next_row < bottom; next_row += 4) {
        const int64_t row = std::min(next_row, last_row);
        for (int64_t next_column = left; next_column < right; next_column += kLanes) {
          const int64_t column = std::min(next_column, last_column);
          hn::Vec<D> a, b, c, e;
          lanes::load_columns(d, words(src) + column * src_stride + row, src_stride, a, b, c, e);
          float* to = words(dst) + row * dst_stride + column;
          hn::StoreU(a, d, to);
          hn::StoreU(b, d, to + dst_stride);
          hn::StoreU(c, d, to + 2 * dst_stride);
          hn::StoreU(e, d, to + 3 * dst_stride);
        }
      }
    }
  }
}

/// The same for bytes, in squares of 16. Four perfect shuffles of a square's rows transpose it.
void transpose_bytes(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t /*unit*/) {
  constexpr int64_t kSide = 16;
  const hn::FixedTag<uint8_t, kSide> d;
  for (int64_t left = 0; left < columns.size; left += kSide) {
    for (int64_t top = 0; top < rows.size; top += kSide) {
      const int64_t row = std::min(top, rows.size - kSide), column = std::min(left, columns.size - kSide);
      const auto* from = reinterpret_cast<const uint8_t*>(src + column * columns.src + row);
      auto* to = reinterpret_cast<uint8_t*>(dst + row * rows.dst + column);
      hn::Vec<decltype(d)> lines[2][kSide];
      TRACT_UNROLL
      for (int64_t i = 0; i < kSide; ++i) lines[0][i] = hn::LoadU(d, from + i * columns.src);
      TRACT_UNROLL
      for (int round = 0; round < 4; ++round) {
        const auto* before = lines[round % 2];
        TRACT_UNROLL
        for (int64_t i = 0; i < kSide / 2; ++i) {
          lines[1 - round % 2][2 * i] = hn::InterleaveLower(d, before[i], before[i + kSide / 2]);
          lines[1 - round % 2][2 * i + 1] = hn::InterleaveUpper(d, before[i], before[i + kSide / 2]);
        }
      }
      TRACT_UNROLL
      for (int64_t i = 0; i < kSide; ++i) hn::StoreU(lines[0][i], d, to + i * rows.dst);
    }
  }
}

/// Dense planes from pixels of two or three words.
void split_pixels(char* dst, const char* src, const Axis& planes, const Axis& pixels, size_t /*unit*/) {
  const Words d;
  const int64_t size = pixels.size;
  const int64_t stride = planes.dst;
  const bool triples = pixels.src == 12;
  for (int64_t next = 0; next < size; next += kWords) {
    const int64_t at = std::min(next, size - kWords);
    hn::Vec<Words> a, b, c;
    if (triples) {
      hn::LoadInterleaved3(d, words(src) + 3 * at, a, b, c);
      hn::StoreU(c, d, words(dst + 2 * stride) + at);
    } else {
      hn::LoadInterleaved2(d, words(src) + 2 * at, a, b);
    }
    hn::StoreU(a, d, words(dst) + at);
    hn::StoreU(b, d, words(dst + stride) + at);
  }
}

/// The reverse.
void join_pixels(char* dst, const char* src, const Axis& pixels, const Axis& planes, size_t /*unit*/) {
  const Words d;
  const int64_t size = pixels.size;
  const int64_t stride = planes.src;
  const bool triples = planes.size == 3;
  for (int64_t next = 0; next < size; next += kWords) {
    const int64_t at = std::min(next, size - kWords);
    const auto a = hn::LoadU(d, words(src) + at);
    const auto b = hn::LoadU(d, words(src + stride) + at);
    if (triples) {
      hn::StoreInterleaved3(a, b, hn::LoadU(d, words(src + 2 * stride) + at), d, words(dst) + 3 * at);
    } else {
      hn::StoreInterleaved2(a, b, d, words(dst) + 2 * at);
    }
  }
}

StridedCopy::PlaneCopy unit_copy(size_t unit) {
  switch (unit) {
    case 1: return copy_fixed<1>;
    case 2: return copy_fixed<2>;
    case 3: return copy_ends<2>;
    case 4: return copy_fixed<4>;
    case 8: return copy_fixed<8>;
    case 16: return copy_fixed<16>;
    default: break;
  }
  if (unit <= 16) return unit < 8 ? copy_ends<4> : copy_ends<8>;
  if (unit <= 64) return unit <= 32 ? copy_ends<16> : copy_ends<32>;
  return unit <= 128 ? copy_ends<64> : copy_long;
}

/// Unit by unit, in tiles that use up the cache lines they touch, with the longer side of a tile innermost.
void copy_tiles(char* dst, const char* src, const Axis& rows, const Axis& columns, size_t unit) {
  const StridedCopy::PlaneCopy copy = unit_copy(unit);
  const int64_t height = columns.size < 8 ? 256 : 32;
  const int64_t width = rows.size < 8 ? 256 : 32;
  for (int64_t top = 0; top < rows.size; top += height) {
    for (int64_t left = 0; left < columns.size; left += width) {
      Axis outer{std::min(height, rows.size - top), rows.dst, rows.src};
      Axis inner{std::min(width, columns.size - left), columns.dst, columns.src};
      if (inner.size < 8 && inner.size < outer.size) std::swap(inner, outer);
      copy(dst + top * rows.dst + left * columns.dst, src + top * rows.src + left * columns.src, outer, inner, unit);
    }
  }
}

}  // namespace

/// The choice also holds for any part of the plane that keeps at least 16 of its rows or columns.
StridedCopy::PlaneCopy choose_plane_copy(const Axis& rows, const Axis& columns, int64_t unit) {
  if (columns.dst == unit && columns.src == 0 && std::min<int64_t>(columns.size, 16) * unit >= 4 * kWords) {
    if (unit == 2) return fill_rows<uint16_t>;
    if (unit == 4) return fill_rows<uint32_t>;
    if (unit == 8) return fill_rows<uint64_t>;
  }
  if (unit == 1 && columns.dst == 1 && rows.src == 1 && std::min(rows.size, columns.size) >= 16) return transpose_bytes;
  const bool whole_words = ((rows.dst | rows.src | columns.src) & 3) == 0;
  if (unit == 4 && columns.dst == 4 && whole_words) {
    if (columns.src == -4 && columns.size >= kWords) return reverse_words;
    if (rows.src == 4 && columns.src != 0) {
      if (rows.size >= 4 && columns.size >= kWords) return transpose_words<Words>;
      if (rows.size >= 4 && columns.size >= 4) return transpose_words<hn::CappedTag<float, 4>>;
      if (rows.size > 1 && columns.src == 4 * rows.size && columns.size >= kWords) return split_pixels;
      if (columns.size > 1 && rows.dst == 4 * columns.size && rows.size >= kWords) return join_pixels;
    }
  }
  const bool crosses = rows.size > 1 && rows.src != 0 && std::abs(rows.src) < std::abs(columns.src);
  return unit < 64 && (crosses || (columns.size < 8 && rows.size > 8)) ? copy_tiles : unit_copy(unit);
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

StridedCopy::StridedCopy(size_t element_size, std::span<const int64_t> shape, std::span<const int64_t> dst_strides,
                         std::span<const int64_t> src_strides) {
  if (element_size == 0 || std::ranges::find(shape, 0) != shape.end()) return;
  auto unit = static_cast<int64_t>(element_size);
  bytes_ = element_size;
  size_t count = 0;
  for (size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    Axis axis{shape[i], dst_strides[i] * unit, src_strides[i] * unit};
    if (axis.dst <= 0) {  // Walk from the far end; where the target stands still, only the last element counts.
      dst_offset_ += (axis.size - 1) * axis.dst;
      src_offset_ += (axis.size - 1) * axis.src;
      axis = {axis.size, -axis.dst, -axis.src};
      if (axis.dst == 0) continue;
    }
    if (count == kMaxRank) throw std::length_error("cannot copy a tensor with more than 32 axes longer than 1");
    size_t at = count++;
    for (; at > 0 && axes_[at - 1].dst < axis.dst; --at) axes_[at] = axes_[at - 1];
    axes_[at] = axis;
    bytes_ *= axis.size;
  }

  for (size_t i = 0; i < count; ++i) {
    Axis axis = axes_[i];
    if (rank_ > 0 && axes_[rank_ - 1].dst == axis.dst * axis.size && axes_[rank_ - 1].src == axis.src * axis.size) {
      axis.size *= axes_[--rank_].size;
    }
    axes_[rank_++] = axis;
  }
  if (rank_ > 0 && axes_[rank_ - 1].dst == unit && axes_[rank_ - 1].src == unit) unit *= axes_[--rank_].size;
  unit_ = unit;
  for (; rank_ < 2; ++rank_) {
    axes_[1] = axes_[0];
    axes_[0] = {};
  }

  // The axis along which the source is dense joins the plane, so that both sides use whole cache lines.
  Axis* const rows = &axes_[rank_ - 2];
  Axis* const dense = std::find_if(axes_.data(), rows, [&](const Axis& axis) { return axis.src == unit; });
  if (dense != rows && unit < 64 && rows[1].src != 0) std::rotate(dense, dense + 1, rows + 1);
  copy_plane_ = TRACT_DISPATCH(choose_plane_copy)(rows[0], rows[1], unit);
}

void StridedCopy::walk(char* dst, const char* src, size_t axis, int64_t count) const {
  const Axis& along = axes_[axis];
  if (axis + 2 == rank_) return copy_plane_(dst, src, {count, along.dst, along.src}, axes_[axis + 1], unit_);
  for (int64_t i = 0; i < count; ++i) walk(dst + i * along.dst, src + i * along.src, axis + 1, axes_[axis + 1].size);
}

void StridedCopy::run(void* dst, const void* src, Threads* threads) const {
  if (copy_plane_ == nullptr) return;
  char* const to = static_cast<char*>(dst) + dst_offset_;
  const char* const from = static_cast<const char*>(src) + src_offset_;
  const Axis& outer = axes_[0];
  if (threads == nullptr || bytes_ <= cache_sizes().l2) return walk(to, from, 0, outer.size);

  // A plane is cut across its longer side, into parts that its routine can still take.
  const bool by_columns = rank_ == 2 && axes_[1].size > outer.size;
  const Axis& cut = by_columns ? axes_[1] : outer;
  const int64_t grain = rank_ == 2 && unit_ < 64 ? 32 : 1;
  const size_t parts = std::max<int64_t>(cut.size / grain, 1);
  split_work(threads, parts, bytes_ / parts / 16, [&](size_t begin, size_t end, int) {
    const int64_t first = static_cast<int64_t>(begin) * grain;
    const int64_t count = (end == parts ? cut.size : static_cast<int64_t>(end) * grain) - first;
    if (by_columns) {
      copy_plane_(to + first * cut.dst, from + first * cut.src, outer, {count, cut.dst, cut.src}, unit_);
    } else {
      walk(to + first * cut.dst, from + first * cut.src, 0, count);
    }
  });
}

void strided_copy(void* dst, const void* src, size_t element_size, std::span<const int64_t> shape,
                  std::span<const int64_t> dst_strides, std::span<const int64_t> src_strides) {
  StridedCopy(element_size, shape, dst_strides, src_strides).run(dst, src);
}

}  // namespace tract::kernels
#endif
