#pragma once

#include "core/check/comparison.h"
#include "core/graph/kernel.h"
#include "core/passes/plan_options.h"

namespace tract {

/// Runs graphs with no rewrite applied, each from fresh variables. They share their packed weights.
class UnrewrittenRunner {
 public:
  explicit UnrewrittenRunner(int threads) : threads_(threads) {}

  /// The outputs of successive runs. `before_run` is told each one's number.
  std::vector<Tensors> run(const Graph& graph, const std::vector<Tensors>& runs,
                           const std::function<void(size_t)>& before_run = {}) const;

  /// Lowers the limit on the iterations of a loop.
  int64_t max_iterations = INT64_MAX;

 private:
  int threads_;
  PlanOptions options_;
};

/// An output of one of several successive runs, and its reference.
struct OutputPair {
  size_t run, output;
  Tensor got, want;
};

/// A comparison for each pair. Where the default tolerance fails, rounding noise is measured on `graph` for the inputs
/// `runs`. That is the reference's graph if it has one, so that a model cannot excuse itself by being noisy.
std::vector<Comparison> compare_outputs(const std::vector<OutputPair>& pairs, const Tolerance& tolerance,
                                        const Graph& graph, const std::vector<Tensors>& runs,
                                        const UnrewrittenRunner& runner);

}  // namespace tract
