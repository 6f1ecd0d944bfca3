#include "core/inspect/outputs/picture_output.h"

#include <algorithm>
#include <cmath>

#include "core/media/picture.h"
#include "core/model/inputs/media_input.h"
#include "core/ops/copy.h"

namespace tract {

Tensor as_picture(const Tensor& tensor) {
  Shape shape = tensor.shape();
  while (shape.size() > 3 && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() == 2) shape.push_back(1);
  if (shape.size() != 3 || tensor.size() == 0 || !(is_real(tensor.type()) || tensor.type() == Type::Bool)) return {};
  if (shape[2] <= 4) return tensor.reshaped(shape);
  return shape[0] <= 4 ? ops::transposed(tensor.reshaped(shape), {1, 2, 0}) : Tensor();
}

std::pair<double, double> likely_range(const Tensor& picture) {
  double least = INFINITY, greatest = -INFINITY;
  for (const double value : picture.doubles()) {
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  if (picture.type() == Type::U8 && greatest > 1) return {0, 255};
  for (const auto& [low, high] : {std::pair(0.0, 1.0), {-1, 1}, {0, 255}}) {
    const double slack = (high - low) / 5;
    if (least >= low - slack && greatest <= high + slack && (high == 1 || greatest >= 32)) return {low, high};
  }
  return {least, greatest > least ? greatest : least + 1};
}

std::string png_of(const Tensor& picture, std::pair<double, double> range) {
  if (!picture || picture.rank() != 3 || picture.size() == 0 || picture.dim(2) > 4)
    fail<UsageError>("a picture is [rows, columns, channels], with up to 4 channels");
  const auto [low, high] = range;
  if (low == high) fail<UsageError>("black and white cannot both be {}", low);
  Tensor levels(Type::F32, picture.shape());
  levels.assign(picture);
  for (float& value : levels.mutable_values<float>())
    value = std::isnan(value) ? 0 : float((value - low) * 255 / (high - low));
  return media::encode_png(rounded_to(levels, Type::U8));
}

}  // namespace tract
