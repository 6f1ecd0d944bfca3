#pragma once

#include "core/facts/fact.h"

namespace tract::ops {

// Tensors and scratch memory as the f32 kernels take them.

inline size_t channels_of(const Fact& fact) { return *fact.dim(-1).integer(); }
inline const float* floats_of(const Tensor& tensor) { return reinterpret_cast<const float*>(tensor.data()); }
inline float* mutable_floats(std::byte* data) { return reinterpret_cast<float*>(data); }

}  // namespace tract::ops
