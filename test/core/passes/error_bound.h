#pragma once

#include "core/graph/graph.h"

namespace tract::test {

/// A result of plain evaluation, and how far from it each element of an optimised run may lie.
struct Bounded {
  Tensor value;
  /// f64. Infinite where rounding may have changed everything, as after a division by nearly zero.
  Tensor bound;
};

/// Evaluates an f32 graph plainly, and carries through it the error that each op may make in its own terms.
std::vector<Bounded> evaluate_with_bounds(const Graph& graph, const Tensors& inputs);

/// "" if each element is within its bound; otherwise the first that is not.
std::string excess(const Tensor& got, const Bounded& want);

/// How many elements are bound to within 1% of their size, or to 1e-3.
int64_t count_tight(const Bounded& result);

}  // namespace tract::test
