#pragma once

#include "core/graph/kernel.h"
#include "core/passes/pass.h"

namespace tract {

struct PlanOptions {
  /// Run to a fixed point if the plan's inputs say more than the graph knew.
  std::vector<Pass> declutter;
  /// Then each of these, once. With no passes at all, the plan runs the graph as it is.
  std::vector<Pass> codegen;
  /// Asks ops that have an `eval` to prepare no fast path, so that a run can serve as a reference.
  bool plain = false;
  /// Shared by all the plans of a model.
  std::shared_ptr<WeightCache> weights = std::make_shared<WeightCache>();
};

}  // namespace tract
