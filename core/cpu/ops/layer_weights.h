#pragma once

#include "core/cpu/ops/sublayer.h"
#include "core/graph/kernel.h"
#include "core/kernels/conv/filter.h"

namespace tract::ops {

/// A sublayer's weights as the kernels see them. `window` is its `window_for`, which may have turned a column into a
/// line.
kernels::Taps taps_of(const Sublayer& sublayer, const kernels::WindowGeometry& window);
/// The same with the scale and the bias, shared by all plans.
std::shared_ptr<const kernels::Filter> filter_of(const Sublayer& sublayer, const kernels::WindowGeometry& window,
                                                 WeightCache& cache);

}  // namespace tract::ops
