#include "core/model/pcm.h"

#include <algorithm>
#include <cmath>

namespace tract {

std::span<const std::byte> PcmConverter::convert(std::span<const std::byte> bytes) {
  constexpr double kFullScale = 32768;
  const auto count = int64_t(bytes.size() / size_of(from_));
  values_.resize(count);
  converted_.resize(count * size_of(to_));
  Tensor::borrow(Type::F64, {count}, values_.data()).assign(Tensor::borrow(from_, {count}, bytes.data()));
  for (double& value : values_) {
    if (is_float(to_)) value /= kFullScale;
    if (is_float(from_))
      value = std::isnan(value) ? 0 : std::clamp(std::round(value * kFullScale), -kFullScale, kFullScale - 1);
  }
  Tensor::borrow(to_, {count}, converted_.data()).assign(values_);
  return converted_;
}

}  // namespace tract
