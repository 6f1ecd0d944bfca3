#include "core/check/conversion/layout.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/graph/infer.h"
#include "core/ops/array/layout.h"

namespace tract {
namespace {

constexpr size_t kMaxPermutedRank = 5;
constexpr int64_t kSampleSize = 512;

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Ints axes_in_order(size_t rank) {
  Ints order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Shape permuted(const Shape& shape, const Ints& order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(shape[axis]);
  return result;
}

// All but the identity. Moves of the channels come first, with and without a batch axis.
std::vector<Ints> orders_of(size_t rank) {
  if (rank < 2) return {};
  std::vector<Ints> orders;
  for (const bool to_last : {true, false}) {
    Ints order = axes_in_order(rank);
    std::rotate(order.begin(), to_last ? order.begin() + 1 : order.end() - 1, order.end());
    orders.push_back(order);
    if (rank > 2) orders.push_back(channel_move(rank, to_last));
  }
  Ints order = axes_in_order(rank);
  while (rank <= kMaxPermutedRank && std::ranges::next_permutation(order).found) {
    if (!std::ranges::count(orders, order)) orders.push_back(order);
  }
  return orders;
}

// The likeliest first.
std::vector<Layout> layouts_between(const Shape& from, const Shape& to) {
  std::vector<Layout> layouts;
  if (std::ranges::is_permutation(from, to)) {
    for (const Ints& order : orders_of(from.size())) {
      if (permuted(from, order) == to) layouts.push_back({from, order});
    }
    layouts.insert(from == to ? layouts.begin() : layouts.end(), Layout::flat(volume(from)));
    return layouts;
  }
  // Axes were split or merged, before the transpose or after it.
  layouts.push_back(Layout::flat(volume(from)));
  for (const Ints& order : orders_of(from.size())) layouts.push_back({from, order});
  for (const Ints& order : orders_of(to.size())) layouts.push_back(Layout{to, order}.inverse());
  return layouts;
}

std::optional<double> sampled_correlation(const float* from, const float* to, int64_t size, const Layout& layout) {
  const Shape shape = permuted(layout.shape, layout.order);
  const Ints strides = permuted(strides_of(layout.shape), layout.order);
  double count = 0, sum_a = 0, sum_b = 0, squares_a = 0, squares_b = 0, products = 0, first_a = 0, first_b = 0;
  for (int64_t i = 0; i < std::min(size, kSampleSize); ++i) {
    constexpr uint64_t kScatter = 0x9e3779b97f4a7c15;  // 2^64 over the golden ratio
    const int64_t position = size <= kSampleSize ? i : int64_t((uint64_t(i) * kScatter >> 8) % uint64_t(size));
    int64_t source = 0, rest = position;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) source += rest % shape[axis] * strides[axis];
    if (!std::isfinite(from[source]) || !std::isfinite(to[position])) continue;
    // Measured from the first, so that a large mean does not cancel.
    if (count++ == 0) std::tie(first_a, first_b) = std::pair(from[source], to[position]);
    const double a = from[source] - first_a, b = to[position] - first_b;
    sum_a += a;
    sum_b += b;
    squares_a += a * a;
    squares_b += b * b;
    products += a * b;
  }
  if (squares_a == 0 || squares_b == 0) return std::nullopt;
  return (products - sum_a * sum_b / count) /
         std::sqrt((squares_a - sum_a * sum_a / count) * (squares_b - sum_b * sum_b / count));
}

}  // namespace

Tensor Layout::apply(const Tensor& tensor, Shape result) const {
  return (order.size() < 2 ? tensor : transposed(tensor.reshaped(shape), order)).reshaped(std::move(result));
}

Layout Layout::inverse() const {
  Layout back{permuted(shape, order), order};
  for (size_t axis = 0; axis < order.size(); ++axis) back.order[order[axis]] = int64_t(axis);
  return back;
}

LayoutFit fit_layout(const Tensor& from, const Tensor& to) {
  // The channels' means alone make unlike tensors correlate a little, in more layouts than the right one.
  constexpr double kConvincing = 0.6;
  const Tensor a = from.cast(Type::F32), b = to.cast(Type::F32);
  std::optional<LayoutFit> best;
  for (Layout& layout : layouts_between(squeezed(from.shape()), squeezed(to.shape()))) {
    const auto correlation = sampled_correlation(a.values<float>().data(), b.values<float>().data(), a.size(), layout);
    if (!best || correlation > std::max(kConvincing, best->correlation.value_or(0)))
      best = {std::move(layout), correlation};
  }
  return *best;
}

Ints channel_move(size_t rank, bool to_last) {
  Ints order = axes_in_order(rank);
  std::rotate(order.begin() + 1, to_last ? order.begin() + 2 : order.end() - 1, order.end());
  return order;
}

Tensor transposed(const Tensor& tensor, const Ints& order) {
  return evaluate(ops::Transpose(), {tensor, Tensor::from_ints(Type::I32, {std::ssize(order)}, order)})[0];
}

}  // namespace tract
