#pragma once

#include "core/cpu/ops/sublayer.h"
#include "core/graph/kernel.h"

namespace tract::ops {

/// How a node's inputs and output reach its sublayers. The inputs are, where present: the concatenation so far, the
/// operands of the last sublayer's epilogue, a factor for each image and channel of x, and x. In that order x is
/// computed last, and is still in cache.
struct LayerSlots {
  size_t operands = 0;
  bool has_scale = false;
  /// If not 0, the output is a concatenation with that many channels, of which the node fills some from
  /// `first_channel` on. The earlier ones come from its first input, and the later ones stay unset.
  int64_t all_channels = 0;
  int64_t first_channel = 0;

  size_t first_operand() const { return first_channel > 0 ? 1 : 0; }
  size_t x_slot() const { return first_operand() + operands + has_scale; }
};

/// The kernel for one sublayer, or for a depthwise one with pointwise ones around it.
std::unique_ptr<Kernel> layer_kernel(const std::vector<Sublayer>& sublayers, LayerSlots slots,
                                     const Preparation& preparation);

/// The same for an op that lowering left as it was. Null unless `Sublayer::of` accepts it.
std::unique_ptr<Kernel> unfused_layer_kernel(const OpPtr& op, Facts in, const Fact& y, WeightCache& cache);

}  // namespace tract::ops
