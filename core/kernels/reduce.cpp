#include "core/kernels/reduce.h"

#include <algorithm>
#include <limits>

#include "core/kernels/dispatch.h"
#include "core/kernels/sizes.h"
#include "core/kernels/split_work.h"
#include "core/kernels/tuning.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/reduce.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;

constexpr size_t kTile = Reduction::kWidestPiece;

/// y[i] = fold of y[i] and x[row * stride + i], for i < width.
template <class Fold>
HWY_NOINLINE void fold_into(const float* x, size_t rows, size_t stride, size_t width, float* y) {
  constexpr size_t kBand = tuning::kRowsReducedTogether;
  const Vector neutral = splat(Fold::kNeutral);
  for (size_t first = 0; first < rows; first += kBand, x += kBand * stride) {
    const size_t band = std::min(kBand, rows - first);
    size_t at = 0;
    for (; at + 4 * kCount <= width; at += 4 * kCount) {
      Vector a = neutral, b = neutral, c = neutral, e = neutral;
      const float* from = x + at;
      for (size_t row = 0; row < band; ++row, from += stride) {
        a = Fold::join(a, load(from));
        b = Fold::join(b, load(from + kCount));
        c = Fold::join(c, load(from + 2 * kCount));
        e = Fold::join(e, load(from + 3 * kCount));
      }
      store(Fold::join(a, load(y + at)), y + at);
      store(Fold::join(b, load(y + at + kCount)), y + at + kCount);
      store(Fold::join(c, load(y + at + 2 * kCount)), y + at + 2 * kCount);
      store(Fold::join(e, load(y + at + 3 * kCount)), y + at + 3 * kCount);
    }
    for (; at < width; at += kCount) {
      const size_t count = std::min(kCount, width - at);
      Vector a = neutral;
      for (size_t row = 0; row < band; ++row) a = Fold::join(a, load_first(x + row * stride + at, count));
      store(Fold::join(a, load(y + at)), y + at);
    }
  }
}

/// Sets `y`, which has room for whole vectors, to the fold of each column. Many rows go by halves, for accuracy.
template <class Fold>
HWY_NOINLINE void fold_columns(const float* x, size_t rows, size_t stride, size_t width, float* y) {
  if (rows > 1024) {
    HWY_ALIGN float rest[kTile];
    fold_columns<Fold>(x, rows / 2, stride, width, y);
    fold_columns<Fold>(x + rows / 2 * stride, rows - rows / 2, stride, width, rest);
    return fold_into<Fold>(rest, 1, 0, width, y);
  }
  for (size_t at = 0; at < width; at += kCount) store(splat(Fold::kNeutral), y + at);
  fold_into<Fold>(x, rows, stride, width, y);
}

struct Over {
  float divisor;
  HWY_INLINE Vector operator()(Vector v) const { return divisor == 1 ? v : hn::Div(v, splat(divisor)); }
};

/// As many rows as a vector has lanes, four columns at a time. Reads up to three floats past the last row.
template <class Fold>
HWY_INLINE Vector fold_short_rows(const float* x, size_t count) {
  Vector result = splat(Fold::kNeutral);
  for (size_t at = 0; at < count; at += 4) {
    Vector a, b, c, e;
    load_columns(Floats(), x + at, static_cast<ptrdiff_t>(count), a, b, c, e);
    if (at + 1 < count) a = Fold::join(a, b);
    if (at + 2 < count) a = Fold::join(a, at + 3 < count ? Fold::join(c, e) : c);
    result = Fold::join(result, a);
  }
  return result;
}

template <class Fold>
void reduce(const float* x, float* y, AroundAxis part, size_t width, float divisor) {
  const auto [outer, count, inner] = part;
  if (inner == 1) {
    size_t row = 0;
    // Which rows go which way depends only on where the part starts, and parts are cut at fixed places.
    for (; count < 16 && row + kCount + 3 <= outer; row += kCount) {
      store(fold_short_rows<Fold>(x + row * count, count), y + row);
    }
    for (; row < outer; ++row) y[row] = fold_row<Fold>(x + row * count, count);
    if (divisor != 1) map_row(y, y, outer, Over{divisor});
    return;
  }
  HWY_ALIGN float results[kTile];
  // Narrow rows are laid side by side until they fill whole vectors.
  constexpr size_t kAbreast = 4 * kCount;
  const bool narrow = inner % kAbreast != 0 && inner * kAbreast <= kTile && count >= 4 * kAbreast;
  for (size_t matrix = 0; matrix < outer; ++matrix, x += count * inner, y += inner) {
    if (narrow) {
      HWY_ALIGN float abreast[kTile];
      fold_columns<Fold>(x, count / kAbreast, kAbreast * inner, kAbreast * inner, abreast);
      fold_columns<Fold>(abreast, kAbreast, inner, inner, results);
      fold_into<Fold>(x + count / kAbreast * kAbreast * inner, count % kAbreast, inner, inner, results);
    } else {
      fold_columns<Fold>(x, count, inner, width, results);
    }
    map_row(results, y, width, Over{divisor});
  }
}

void put_position(void* positions, size_t size, size_t at, int32_t position) {
  if (size == 4) {
    static_cast<int32_t*>(positions)[at] = position;
  } else {
    static_cast<int64_t*>(positions)[at] = position;
  }
}

/// The greatest of the floats after `flip` has inverted their signs; NaNs never count.
struct Candidate {
  float flip;
  HWY_INLINE Vector operator()(Vector v) const {
    const Vector turned = hn::Xor(v, splat(flip));
    return hn::IfThenElse(hn::IsNaN(turned), splat(-math::kInfinity), turned);
  }
};

constexpr float kLowest = std::numeric_limits<float>::lowest();

int32_t position_in_row(const float* x, size_t count, float flip) {
  const float top = fold_row<GreatestOfNumbers>(x, count, Candidate{flip});
  if (top <= kLowest) return 0;
  const Vector wanted = hn::Xor(splat(top), splat(flip));
  for (size_t at = 0; at < count; at += kCount) {
    const Vector v = at + kCount <= count ? load(x + at) : load_first(x + at, count - at);
    const intptr_t lane = hn::FindFirstTrue(Floats(), hn::Eq(v, wanted));
    if (lane >= 0) return static_cast<int32_t>(at + lane);
  }
  return 0;
}

}  // namespace

Reduction::Loop find_reduction(Fold fold) {
  if (fold == Fold::Prod) return reduce<Prod>;
  if (fold == Fold::Max) return reduce<Greatest>;
  return fold == Fold::Min ? reduce<Least> : reduce<Sum>;
}

void find_positions(const float* x, void* positions, size_t size, AroundAxis part, size_t width, bool greatest) {
  const auto [outer, count, inner] = part;
  const float flip = greatest ? 0.0F : -0.0F;
  if (inner == 1) {
    for (size_t row = 0; row < outer; ++row)
      put_position(positions, size, row, position_in_row(x + row * count, count, flip));
    return;
  }
  const hn::RebindToSigned<Floats> ints;
  HWY_ALIGN float tops[kTile];
  HWY_ALIGN int32_t places[kTile];
  for (size_t matrix = 0; matrix < outer; ++matrix) {
    for (size_t at = 0; at < width; at += kCount) {
      store(splat(kLowest), tops + at);
      hn::Store(hn::Zero(ints), ints, places + at);
    }
    for (size_t row = 0; row < count; ++row, x += inner) {
      const auto here = hn::Set(ints, static_cast<int32_t>(row));
      for (size_t at = 0; at < width; at += kCount) {
        const Vector v = hn::Xor(at + kCount <= width ? load(x + at) : load_first(x + at, width - at), splat(flip));
        const auto better = hn::Gt(v, load(tops + at));
        store(hn::IfThenElse(better, v, load(tops + at)), tops + at);
        hn::Store(hn::IfThenElse(hn::RebindMask(ints, better), here, hn::Load(ints, places + at)), ints, places + at);
      }
    }
    for (size_t at = 0; at < width; ++at) put_position(positions, size, matrix * inner + at, places[at]);
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {
namespace {

/// Cuts the work at places that do not depend on the threads, and calls `body(input offset, output offset, part,
/// width)` for each piece: a few whole matrices, or some columns of one.
template <class Body>
void for_each_piece(AroundAxis shape, Threads* threads, Body body) {
  constexpr size_t kWidth = Reduction::kWidestPiece;
  constexpr size_t kElements = tuning::kReducedPieceElements;
  const size_t tiles = divide_up(shape.inner, kWidth);
  const size_t matrix = shape.count * shape.inner;
  if (tiles == 1 && shape.outer * matrix <= kElements) return body(0, 0, shape, shape.inner);
  const size_t matrices = tiles == 1 ? divide_up(kElements, matrix) : 1;
  const size_t pieces = divide_up(shape.outer, matrices) * tiles;
  split_work(threads, pieces, matrices * matrix / tiles / 6, [&](size_t begin, size_t end, int) {
    for (size_t piece = begin; piece < end; ++piece) {
      const size_t first = piece / tiles * matrices;
      const size_t column = piece % tiles * kWidth;
      const AroundAxis part{std::min(matrices, shape.outer - first), shape.count, shape.inner};
      body(first * matrix + column, first * shape.inner + column, part, std::min(kWidth, shape.inner - column));
    }
  });
}

/// A few large matrices, such as the image under a global pool, are first reduced in bands of rows. Workers can then
/// share them, each reading the rows that it wrote.
void cut_into_bands(std::vector<AroundAxis>& passes) {
  constexpr size_t kMaxBands = 8;
  const auto [outer, count, inner] = passes[0];
  if (outer >= kMaxBands || count * inner < tuning::kMinBandedElements) return;
  for (const size_t bands : {8, 6, 4, 2, 7, 5, 3}) {
    if (count % bands != 0 || count / bands < tuning::kMinBandRows) continue;
    passes[0].count = bands;
    passes.insert(passes.begin(), {outer * bands, count / bands, inner});
    return;
  }
}

}  // namespace

Reduction::Reduction(Fold fold, std::span<const int64_t> shape, const std::vector<bool>& reduced)
    : loop_(TRACT_DISPATCH(find_reduction)(fold)) {
  struct Run {
    size_t size;
    bool reduced;
  };
  std::vector<Run> runs;
  size_t total = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (runs.empty() || runs.back().reduced != reduced[axis]) runs.push_back({1, reduced[axis]});
    runs.back().size *= shape[axis];
    total *= shape[axis];
  }
  size_t terms = 1;
  // The longest run first, which leaves the least for the other passes.
  while (!runs.empty()) {
    const auto longest = std::ranges::max_element(runs, {}, [](const Run& run) { return run.reduced ? run.size : 0; });
    if (!longest->reduced) break;
    AroundAxis pass{.count = longest->size};
    for (auto run = runs.begin(); run != longest; ++run) pass.outer *= run->size;
    total /= pass.count;
    terms *= pass.count;
    pass.inner = total / pass.outer;
    passes_.push_back(pass);
    runs.erase(longest);
  }
  if (!passes_.empty()) cut_into_bands(passes_);
  if (passes_.empty()) passes_.push_back({.inner = total});
  for (size_t i = 0; i < 2 && i + 1 < passes_.size(); ++i) sizes_[i] = passes_[i].outer * passes_[i].inner;
  if (fold == Fold::Mean) divisor_ = static_cast<float>(terms);
}

void Reduction::run(const float* x, float* y, std::byte* scratch, Threads* threads) const {
  for (size_t i = 0; i < passes_.size(); ++i) {
    const bool last = i + 1 == passes_.size();
    float* const to = last ? y : reinterpret_cast<float*>(scratch) + i % 2 * sizes_[0];
    for_each_piece(passes_[i], threads, [&](size_t input, size_t output, AroundAxis part, size_t width) {
      loop_(x + input, to + output, part, width, last ? divisor_ : 1);
    });
    x = to;
  }
}

void arg_extreme(const float* x, void* positions, size_t position_size, AroundAxis shape, bool greatest,
                 Threads* threads) {
  const auto find = TRACT_DISPATCH(find_positions);
  for_each_piece(shape, threads, [&](size_t input, size_t output, AroundAxis part, size_t width) {
    find(x + input, static_cast<char*>(positions) + output * position_size, position_size, part, width, greatest);
  });
}

}  // namespace tract::kernels
#endif
