#pragma once

#include "core/cpu/ops/stage.h"
#include "core/graph/kernel.h"
#include "core/kernels/conv/filter.h"

namespace tract::ops {

/// How a node's inputs and output reach its stages. The inputs are, where present: the concatenation so far, the
/// operands of the last stage's epilogue, a factor for each image and channel of x, and x. In that order x is computed
/// last, and is still in cache.
struct StageSlots {
  size_t operands = 0;
  bool has_scale = false;
  /// If not 0, the output is a concatenation with that many channels, of which the node fills some from
  /// `first_channel` on. The earlier ones come from its first input, and the later ones stay unset.
  int64_t all_channels = 0;
  int64_t first_channel = 0;

  size_t first_operand() const { return first_channel > 0 ? 1 : 0; }
  size_t x_slot() const { return first_operand() + operands + has_scale; }
};

/// A stage's weights as the kernels see them. `window` is its `window_for`, which may have turned a column into a line.
kernels::Taps taps_of(const Stage& stage, const kernels::Window& window);
/// The same with the scale and the bias, shared by all plans.
std::shared_ptr<const kernels::Filter> filter_of(const Stage& stage, const kernels::Window& window, WeightCache& cache);

/// The kernel for one stage, or for a depthwise one with pointwise ones around it.
std::unique_ptr<Kernel> prepare_stages(const std::vector<Stage>& stages, StageSlots slots,
                                       const Preparation& preparation);

}  // namespace tract::ops
