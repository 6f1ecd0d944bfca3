#include "core/ops/quant/fixed_checks.h"

#include <algorithm>
#include <cmath>

namespace tract::ops::fixed_point {

void check_scales(const Quantisation& quantisation) {
  const auto [low, high] = integer_range(quantisation.type);
  const size_t count = quantisation.scales.size(), zero_points = quantisation.zero_points.size();
  if (count == 0 || (zero_points != 1 && zero_points != count))
    fail("one of its tensors has {} scales and {} zero points", count, zero_points);
  for (const float scale : quantisation.scales) {
    if (!std::isfinite(scale) || scale < 0) fail("one of its tensors has a scale of {}", scale);
  }
  for (const int64_t zero_point : quantisation.zero_points) {
    if (zero_point < low || zero_point > high)
      fail("its zero point {} does not fit in {}", zero_point, name_of(quantisation.type));
  }
}

void check_activations(std::initializer_list<Quantisation> tensors) {
  for (const Quantisation& tensor : tensors) {
    check_scales(tensor);
    if (!tensor.is_per_tensor()) fail("only weights can have a scale for each channel");
    if (tensor.scale() == 0) fail("one of its tensors has a scale of 0");
  }
}

std::pair<int32_t, int32_t> stored_range(const Result& result) {
  const Quantisation& quantisation = result.quantisation;
  const auto [least, greatest] = integer_range(quantisation.type);
  const auto bound = [&, least = least, greatest = greatest](float value) {
    const double steps = double(std::round(value / quantisation.scale())) + double(quantisation.zero_point());
    return int32_t(std::clamp(steps, double(least), double(std::min<int64_t>(greatest, INT32_MAX))));
  };
  return {bound(result.low), bound(result.high)};
}

int64_t nearest_integer(float value) {
  constexpr float kFar = 0x1p40F;
  return std::llround(value > -kFar ? std::min(value, kFar) : -kFar);
}

}  // namespace tract::ops::fixed_point
