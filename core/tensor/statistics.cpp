#include "core/tensor/statistics.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <xtensor/xmath.hpp>

#include "core/tensor/xtensor.h"

namespace tract {
namespace {

// Over all the elements of an expression, which is never stored. xtensor's own reductions are several times slower on
// one, since they step through it axis by axis.
template <class T>
[[gnu::flatten]] T fold(const auto& values, T start, auto combine) {
  return std::accumulate(xt::linear_begin(values), xt::linear_end(values), start, combine);
}

int64_t count(const auto& conditions) { return fold(conditions, int64_t{0}, std::plus()); }

// These two pass over NaNs.
double least(const auto& values, double start) {
  return fold(values, start, [](double a, double b) { return b < a ? b : a; });
}
double greatest(const auto& values, double start) {
  return fold(values, start, [](double a, double b) { return b > a ? b : a; });
}

// Calls `visit` with a flat view: of an f32 tensor in place, and of any other as f64.
auto visit_reals(const Tensor& tensor, auto visit) {
  if (tensor.type() == Type::F32) return visit(flat_view_of<float>(tensor));
  const Tensor wide = tensor.cast(Type::F64);
  return visit(flat_view_of<double>(wide));
}

}  // namespace

Statistics statistics_of(const Tensor& tensor) {
  return visit_reals(tensor, [](const auto& x) {
    return Statistics{.min = least(x, HUGE_VAL),
                      .max = greatest(x, -HUGE_VAL),
                      .mean = fold(x, 0.0, std::plus()) / double(x.size()),
                      .nans = count(xt::isnan(x))};
  });
}

double largest_finite_magnitude(const Tensor& tensor) {
  return visit_reals(tensor, [](const auto& x) { return greatest(xt::where(xt::isfinite(x), xt::abs(x), 0), 0); });
}

}  // namespace tract
