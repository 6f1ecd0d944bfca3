#pragma once

#include "core/graph/kernel.h"
#include "core/kernels/isa.h"
#include "core/passes/pass.h"

namespace tract {

struct Fallback;

struct PlanOptions {
  /// Run to a fixed point if the plan's inputs say more than the graph knew.
  std::vector<Pass> declutter;
  /// Then each of these, once. With no passes at all, the plan runs the graph as it is.
  std::vector<Pass> codegen;
  /// Asks ops that have an `eval` to prepare no fast path, so that a run can serve as a reference.
  bool plain = false;
  /// What to plan in place of the graph for some empty inputs. See fallback.h.
  std::shared_ptr<const Fallback> fallback;
  /// For a loop's body: how many of the first outputs are fed back to the inputs of the same positions. An update of
  /// such an input may be made in place.
  size_t carried = 0;
  /// Shared by all the plans of a model.
  std::shared_ptr<WeightCache> weights = std::make_shared<WeightCache>();
  /// For every kernel of the plan and of its bodies, on whichever thread it is prepared or run.
  kernels::Isa isa = kernels::current_isa();
};

}  // namespace tract
