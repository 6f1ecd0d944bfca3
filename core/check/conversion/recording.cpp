#include "core/check/conversion/recording.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tract {

Recording::Summary Recording::Summary::of(const Tensor& reals) {
  const Tensor values = reals.cast(Type::F32);
  const float* first = values.values<float>().data();
  const float* end = first + values.size();
  const auto sum_of = [&](auto term) { return std::transform_reduce(first, end, 0.0, std::plus(), term); };
  double squares = sum_of([](double value) { return value * value; });
  if (!std::isfinite(squares)) squares = sum_of([](double value) { return std::isfinite(value) ? value * value : 0; });
  const bool differs = std::any_of(first, end, [&](float value) { return value != *first; });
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
