#pragma once

#include "core/ops/quant/fixed_point.h"

// What the builders of fixed_point.h share.
namespace tract::ops::fixed_point {

/// Refuses scales and zero points that no tensor can have.
void check_scales(const Quantisation& quantisation);
/// The same, and each must have one scale, above 0.
void check_activations(std::initializer_list<Quantisation> tensors);

/// The stored integers that the result's bounds allow.
std::pair<int32_t, int32_t> stored_range(const Result& result);

/// With ties away from zero, and saturated far beyond any stored type. A NaN gives the least.
int64_t nearest_integer(float value);

}  // namespace tract::ops::fixed_point
