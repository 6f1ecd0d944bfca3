#include "core/tensor/similarity.h"

#include <algorithm>
#include <cmath>

namespace tract {
namespace {

template <class T>
Similarity sum_up(const Tensor& got_tensor, const Tensor& want_tensor) {
  const Tensor got_cast = got_tensor.cast(type_of<T>()), want_cast = want_tensor.cast(type_of<T>());
  const T *got = got_cast.values<T>().data(), *want = want_cast.values<T>().data();
  Similarity sums{.elements = want_cast.size()};
  for (int64_t i = 0; i < sums.elements; ++i) {
    const double a = got[i], b = want[i], error = a - b;
    if (!std::isfinite(error)) {
      sums.non_finite_off += a != b && !(std::isnan(a) && std::isnan(b));
      continue;
    }
    sums.got_squares += a * a;
    sums.want_squares += b * b;
    sums.products += a * b;
    sums.error_squares += error * error;
  }
  return sums;
}

}  // namespace

Similarity Similarity::of(const Tensor& got, const Tensor& want) {
  return got.type() == Type::F32 && want.type() == Type::F32 ? sum_up<float>(got, want) : sum_up<double>(got, want);
}

double Similarity::cosine() const {
  if (non_finite_off > 0) return 0;
  if (error_squares == 0) return 1;
  const double norms = std::sqrt(got_squares) * std::sqrt(want_squares);
  return norms == 0 ? 0 : std::clamp(products / norms, -1.0, 1.0);
}

double Similarity::relative_error() const {
  if (non_finite_off > 0 || std::isinf(error_squares)) return INFINITY;
  return error_squares == 0 ? 0 : std::sqrt(error_squares / want_squares);
}

double Similarity::sqnr() const { return 20 * std::log10(1 / relative_error()); }

Similarity& Similarity::operator+=(const Similarity& other) {
  got_squares += other.got_squares;
  want_squares += other.want_squares;
  products += other.products;
  error_squares += other.error_squares;
  elements += other.elements;
  non_finite_off += other.non_finite_off;
  return *this;
}

}  // namespace tract
