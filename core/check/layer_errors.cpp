#include "core/check/layer_errors.h"

#include <algorithm>
#include <numeric>

namespace tract {

void RangeUse::add(const Tensor& reals) {
  const Tensor values = reals.cast(Type::F32);
  const double low = range.low() - range.scale / 2, high = range.high() + range.scale / 2;
  for (const double value : values.values<float>()) {
    min = std::min(min, value);
    max = std::max(max, value);
    clipped += value < low || value > high;
  }
  storage += Similarity::of(range.rounded(values), values);
}

double RangeUse::used_percent() const {
  const double span = std::min(max, range.high()) - std::max(min, range.low());
  return 100 * std::max(span, 0.0) / (range.high() - range.low());
}

size_t LayerErrors::find(const LayerError& names) {
  const auto [number, is_new] = numbers_.try_emplace({names.name, names.other_name}, entries_.size());
  if (is_new) entries_.push_back({names});
  return number->second;
}

void LayerErrors::add(size_t layer, const Similarity& similarity, const Tensor& got, const Tensor& want) {
  Entry& entry = entries_[layer];
  entry.layer.similarity += similarity;
  if (!keeps_distributions || similarity.relative_error() <= entry.worst_error) return;
  entry.worst_error = similarity.relative_error();
  entry.layer.distributions = {Distribution::of(got), Distribution::of(want)};
}

std::vector<size_t> LayerErrors::ranking() const {
  std::vector<double> errors, storage_errors;
  for (const Entry& entry : entries_) {
    errors.push_back(entry.layer.similarity.relative_error());
    if (entry.layer.range) storage_errors.push_back(entry.layer.range->storage.relative_error());
  }
  constexpr double kTimesTheUsual = 3;
  const double bad_storage = kTimesTheUsual * median_of(storage_errors);
  // Layers are added in running order, so a tie puts the input first.
  std::vector<double> keys = errors;
  for (size_t layer = 0; layer < entries_.size(); ++layer) {
    for (const size_t input : entries_[layer].inputs) {
      const std::optional<RangeUse>& range = entries_[input].layer.range;
      if (range && range->storage.relative_error() > bad_storage && 2 * errors[input] > bad_storage)
        keys[input] = std::max(keys[input], errors[layer]);
    }
  }
  std::vector<size_t> order(entries_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t layer) { return keys[layer]; });
  return order;
}

std::vector<LayerError> LayerErrors::ranked() const {
  std::vector<LayerError> layers;
  for (const size_t layer : ranking()) layers.push_back(entries_[layer].layer);
  return layers;
}

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + ptrdiff_t((values.size() - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace tract
