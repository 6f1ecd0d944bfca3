#include "core/tensor/distribution.h"

#include <algorithm>
#include <cmath>

namespace tract {
namespace {

// Halfway from f16's largest number to the next step, and from zero to its smallest.
constexpr double kF16Overflow = 65520, kF16Underflow = 0x1p-25;

template <class T>
Distribution distribution_of(const Tensor& tensor) {
  const Tensor cast = tensor.cast(type_of<T>());
  Distribution d{.elements = cast.size(), .min = INFINITY, .max = -INFINITY};
  for (const double value : cast.values<T>()) {
    if (!std::isfinite(value)) {
      ++(std::isnan(value) ? d.nans : d.infinities);
      continue;
    }
    d.min = std::min(d.min, value);
    d.max = std::max(d.max, value);
    d.mean += value;
    d.zeros += value == 0;
    d.f16_overflows += std::abs(value) >= kF16Overflow;
    d.f16_underflows += value != 0 && std::abs(value) <= kF16Underflow;
  }
  const auto finite = double(d.elements - d.nans - d.infinities);
  if (finite == 0) return {.elements = d.elements, .nans = d.nans, .infinities = d.infinities};
  d.mean /= finite;
  const double half_span = d.max / 2 - d.min / 2;  // the whole span of f64 values may overflow
  for (const double value : cast.values<T>()) {
    if (!std::isfinite(value)) continue;
    d.deviation += (value - d.mean) * (value - d.mean);
    const double place = half_span > 0 ? (value / 2 - d.min / 2) / half_span : 0;
    ++d.histogram[std::min(size_t(place * double(d.histogram.size())), d.histogram.size() - 1)];
  }
  d.deviation = std::sqrt(d.deviation / finite);
  return d;
}

}  // namespace

Distribution Distribution::of(const Tensor& tensor) {
  return tensor.type() == Type::F32 ? distribution_of<float>(tensor) : distribution_of<double>(tensor);
}

}  // namespace tract
