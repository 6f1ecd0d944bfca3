#pragma once

#include <functional>

#include "core/graph/graph.h"
#include "core/tensor/closeness.h"

namespace tract::app {

/// Whether `result` is a sum of f32 products whose terms cancel so far that every element which is past the bounds of
/// `closeness` is within a few roundings of those terms. No order of summation is more right than another there.
/// `value_of` gives an empty tensor for an operand that it does not know.
bool is_within_rounding(const Graph& graph, Outlet result, const std::function<Tensor(Outlet)>& value_of,
                        const Tensor& got, const Tensor& want, const Closeness& closeness);

}  // namespace tract::app
