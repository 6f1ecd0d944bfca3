// Sums, products and extremes along dense rows. Include after <hwy/highway.h>.

#if defined(TRACT_KERNELS_FOLDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TRACT_KERNELS_FOLDS_INL_H
#undef TRACT_KERNELS_FOLDS_INL_H
#else
#define TRACT_KERNELS_FOLDS_INL_H
#endif

#include "core/kernels/lanes-inl.h"
#include "core/kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE::lanes {

struct Sum {
  static constexpr float kNeutral = 0;
  template <class V>
  static HWY_INLINE V join(V a, V b) {
    return hn::Add(a, b);
  }
};

struct Prod {
  static constexpr float kNeutral = 1;
  template <class V>
  static HWY_INLINE V join(V a, V b) {
    return hn::Mul(a, b);
  }
};

struct Greatest {
  static constexpr float kNeutral = -math::kInfinity;
  template <class V>
  static HWY_INLINE V join(V a, V b) {
    return math::max(a, b);
  }
};

struct Least {
  static constexpr float kNeutral = math::kInfinity;
  template <class V>
  static HWY_INLINE V join(V a, V b) {
    return math::min(a, b);
  }
};

/// For where a NaN spoils the result anyway.
struct GreatestOfNumbers {
  static constexpr float kNeutral = -math::kInfinity;
  template <class V>
  static HWY_INLINE V join(V a, V b) {
    return hn::Max(a, b);
  }
};

template <class Fold, class D>
HWY_INLINE float fold_lanes(D /*d*/, hn::Vec<D> v) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::GetLane(v);
  } else {
    const hn::Half<D> half;
    return fold_lanes<Fold>(half, Fold::join(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

struct Unchanged {
  HWY_INLINE Vector operator()(Vector v) const { return v; }
};

/// Folds `map` of each of `count` floats. Long rows go by halves, so that rounding errors grow only slowly.
template <class Fold, class Map = Unchanged>
HWY_INLINE float fold_row(const float* x, size_t count, Map map = {});

template <class Fold, class Map>
HWY_NOINLINE float fold_halves(const float* x, size_t count, Map map) {
  const size_t half = count / (8 * kCount) * (4 * kCount);
  const float first = fold_row<Fold>(x, half, map);
  return hn::GetLane(Fold::join(splat(first), splat(fold_row<Fold>(x + half, count - half, map))));
}

template <class Fold, class Map>
HWY_INLINE float fold_row(const float* x, size_t count, Map map) {
  const Vector neutral = splat(Fold::kNeutral);
  Vector a = neutral;
  if (count >= 4 * kCount) {
    if (count > 512 * kCount) return fold_halves<Fold>(x, count, map);
    Vector b = neutral, c = neutral, e = neutral;
    for (; count >= 4 * kCount; count -= 4 * kCount, x += 4 * kCount) {
      a = Fold::join(a, map(load(x)));
      b = Fold::join(b, map(load(x + kCount)));
      c = Fold::join(c, map(load(x + 2 * kCount)));
      e = Fold::join(e, map(load(x + 3 * kCount)));
    }
    a = Fold::join(Fold::join(a, b), Fold::join(c, e));
  }
  for (; count >= kCount; count -= kCount, x += kCount) a = Fold::join(a, map(load(x)));
  if (count > 0) a = Fold::join(a, hn::IfThenElse(hn::FirstN(Floats(), count), map(load_first(x, count)), neutral));
  return fold_lanes<Fold>(Floats(), a);
}

/// to[i] = map(from[i]). The two may be the same.
template <class Map>
HWY_INLINE void map_row(const float* from, float* to, size_t count, Map map) {
  for (; count >= kCount; count -= kCount, from += kCount, to += kCount) store(map(load(from)), to);
  if (count > 0) store_first(map(load_first(from, count)), to, count);
}

struct Times {
  float factor;
  HWY_INLINE Vector operator()(Vector v) const { return hn::Mul(v, splat(factor)); }
};

}  // namespace tract::kernels::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif
