#include "core/ops/math/special_functions.h"

#include <cmath>
#include <numbers>

namespace tract::ops {
namespace {

// Solves erfc(y) = tail for a tail in (0, 1]. log erfc is concave, so Newton's method closes in from above.
double inverse_erfc(double tail) {
  double y = std::sqrt(-std::log(tail));
  for (int step = 0; step < 8; ++step) {
    const double value = std::erfc(y);
    if (value > 0) y += std::log(value / tail) * value / (2 * std::numbers::inv_sqrtpi * std::exp(-y * y));
  }
  return y;
}

}  // namespace

double inverse_erf(double x) {
  if (!(std::fabs(x) < 1)) return std::fabs(x) == 1 ? x * INFINITY : NAN;
  double y = std::copysign(inverse_erfc(1 - std::fabs(x)), x);
  // 1 - |x| lost the last digits of a small x.
  if (std::fabs(x) < 0.5) y -= (std::erf(y) - x) / (2 * std::numbers::inv_sqrtpi * std::exp(-y * y));
  return y;
}

double inverse_normal(double probability) {
  if (probability > 0 && probability < 0.25) return -std::numbers::sqrt2 * inverse_erfc(2 * probability);
  return std::numbers::sqrt2 * inverse_erf(2 * probability - 1);
}

double digamma(double x) {
  if (x <= 0) {
    if (x == std::floor(x)) return x == 0 ? -INFINITY : NAN;
    return digamma(1 - x) - std::numbers::pi / std::tan(std::numbers::pi * (x - std::round(x)));
  }
  double sum = 0;
  for (; x < 12; x += 1) sum -= 1 / x;
  const double r = 1 / (x * x);  // the asymptotic series, in Bernoulli numbers
  return sum + std::log(x) - 0.5 / x - r * (1. / 12 - r * (1. / 120 - r * (1. / 252 - r * (1. / 240 - r / 132))));
}

}  // namespace tract::ops
