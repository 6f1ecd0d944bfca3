#pragma once

#include "core/base/function_ref.h"
#include "core/check/comparison.h"
#include "core/graph/graph.h"

namespace tract {

/// Finds how far the elements that are past the default tolerance move under rounding alone, by running the model
/// again `with_jitter`. An element passes if its excess is within a small multiple of that. A whole number, boolean or
/// string passes if rounding alone gives both values, and a NaN or an infinity never does.
class RoundingNoise {
 public:
  /// One run of a graph that is planned with no passes. It gives the tensors that were added, in their order, or an
  /// empty one for each that it lacks.
  using Run = FunctionRef<Tensors(const Graph& graph)>;

  /// A tolerance with any part set is the user's, and then nothing is ever measured.
  explicit RoundingNoise(const Tolerance& tolerance);
  ~RoundingNoise();

  /// Gives whether the tensor was added, which it is if noise might explain it.
  bool add(const Comparison& comparison, const Tensor& got, const Tensor& want);
  /// Runs nothing if no tensor was added.
  void measure(const Graph& graph, Run run);
  /// Enters what was found into the comparison of the tensor that was added as number `index`.
  void explain(size_t index, Comparison& comparison) const;

  /// Whether many elements of that tensor are far past the tolerance.
  bool is_widely_far_off(size_t index) const;

 private:
  class Suspects;
  bool is_allowed_;
  std::vector<Suspects> tensors_;
  int64_t elements_ = 0;
};

}  // namespace tract
