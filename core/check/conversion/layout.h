#pragma once

#include <optional>

#include "core/tensor/tensor.h"

namespace tract {

/// How one tensor's elements are put in another's order: it is seen in `shape`, and its axes are taken in `order`.
struct Layout {
  /// The elements stay in their order.
  static Layout flat(int64_t size) { return {{size}, {0}}; }

  Tensor apply(const Tensor& tensor, Shape result) const;
  Layout inverse() const;

  Shape shape;
  Ints order;
};

struct LayoutFit {
  Layout layout;
  /// Of a sample of the elements, from -1 to 1. It is missing if either side of the sample is constant.
  std::optional<double> correlation;
};

/// The reshape and transpose that make `from` most like `to`, which has as many elements. Where no layout makes them
/// alike, it is the one that their shapes suggest.
LayoutFit fit_layout(const Tensor& from, const Tensor& to);

/// The order of axes that moves the channels from the second axis to the last, or back.
Ints channel_move(size_t rank, bool to_last);

Tensor transposed(const Tensor& tensor, const Ints& order);

}  // namespace tract
