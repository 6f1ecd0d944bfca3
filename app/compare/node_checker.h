#pragma once

#include "app/compare/check.h"
#include "app/compare/probes.h"
#include "app/compare/reference.h"

namespace tract::app {

/// What a node is fed when it is checked.
enum class Feeding {
  /// The reference's tensors, so that one fault shows as one failing node.
  Reference,
  Cumulative,
  /// Cumulative, and in pulses.
  Streamed,
};

/// Holds each node of a model against a reference, in a run of its own.
class NodeChecker {
 public:
  NodeChecker(const OpenModel& model, Options options, Tolerance tolerance, Feeding feeding);

  /// In running order. The outputs are among them, but nothing is run for their sake alone.
  std::vector<Check> check(const Sample& sample, const Answers& answers);

  /// The tensors that can be checked, in running order.
  const std::vector<InnerTensor>& tensors() const { return tensors_; }

 private:
  struct Ranked {
    size_t turn, position;
    Check check;
  };

  Tensor probe(const InnerTensor& tensor, const Tensor& value);
  /// The value that a node was fed; empty if the reference lacks it.
  Tensor expected(Outlet outlet) const;
  void plan(const Answers& answers);
  void run_streamed(const Sample& sample);

  const OpenModel& model_;
  Options options_;
  Tolerance tolerance_;
  Feeding feeding_;
  std::vector<InnerTensor> tensors_;
  std::map<tf::TensorId, size_t> positions_;

  std::optional<Execution> execution_;
  /// What `execution_` probes; empty if it cannot serve another sample.
  std::vector<tf::TensorId> probed_;

  // Of the sample at hand.
  const Sample* sample_ = nullptr;
  const Answers* answers_ = nullptr;
  size_t turn_ = 0;
  /// Once a node has failed, the verdict stands, and others are not worth the slow look at their rounding.
  bool has_fault_ = false;
  std::vector<Ranked> checks_;
};

}  // namespace tract::app
