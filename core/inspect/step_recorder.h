#pragma once

#include "core/graph/kernel.h"

namespace tract {

/// Records the steps of runs, for `Context::observe`. At the stage `type`, each node of the file is a step.
class StepRecorder : public Observer {
 public:
  struct Step {
    std::string name, op;
    Fact fact;
    /// The first few, as text.
    std::string values;
  };

  void before(const Node& node) override;
  void after(const Node& node, const Tensors& in, const Tensors& out) override;

  /// Which of the three results below to gather.
  bool lists_steps = false, keeps_tensors = false, checks_floats = false;
  /// Goes before the names of the steps to come.
  std::string prefix;

  /// Without those inside branches and loops.
  std::vector<Step> steps;
  /// Copies of their results, under the model's tensor names.
  std::vector<NamedTensor> tensors;
  /// Describes the first NaN or infinity, if any step gave one.
  std::string first_non_finite;

 private:
  int depth_ = 0;
};

}  // namespace tract
