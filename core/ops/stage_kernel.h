#pragma once

#include "core/graph/kernel.h"
#include "core/ops/stage.h"

namespace tract::ops {

/// How the inputs of a node reach its stages: the operands of the last one's epilogue, then a factor for each
/// image and channel of x if there is one, then x. In that order x is computed last, and is still in cache.
struct StageInputs {
  size_t operands = 0;
  bool has_scale = false;

  size_t x_slot() const { return operands + has_scale; }
};

/// The kernel for one stage, or for a depthwise one with pointwise ones around it.
std::unique_ptr<Kernel> prepare_stages(const std::vector<Stage>& stages, StageInputs slots,
                                       const Preparation& preparation);

}  // namespace tract::ops
