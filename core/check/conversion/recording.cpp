#include "core/check/conversion/recording.h"

#include <cmath>

namespace tract {

Recording::Summary Recording::Summary::of(const Tensor& reals) {
  const Tensor values = reals.cast(Type::F32);
  const float* first = values.values<float>().data();
  const float* end = first + values.size();
  double squares = 0;
  bool differs = false;
  for (const float* value = first; value != end; ++value) {
    squares += std::isfinite(*value) ? double(*value) * *value : 0;
    differs |= *value != *first;
  }
  return {values.shape(), values.size(), std::sqrt(squares), squares == 0 || (!differs && values.size() > 1)};
}

void Recording::add(uint32_t value, const Tensor& reals) {
  readers_[value] = store_.keep(reals);
  const Summary& summary = summaries_[value] = Summary::of(reals);
  by_norm_.emplace(std::pair(summary.size, summary.norm), value);
}

std::vector<uint32_t> Recording::nearest_to(const Summary& summary) const {
  constexpr int kOnEachSide = 3;
  auto first = by_norm_.lower_bound({summary.size, summary.norm}), end = first;
  for (int step = 0; step < kOnEachSide; ++step) {
    if (first != by_norm_.begin()) --first;
    if (end != by_norm_.end()) ++end;
  }
  std::vector<uint32_t> values;
  for (; first != end; ++first) {
    if (first->first.first == summary.size) values.push_back(first->second);
  }
  return values;
}

}  // namespace tract
