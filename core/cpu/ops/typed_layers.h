#pragma once

#include "core/cpu/ops/op_kernels.h"

namespace tract::ops {

// Kernels for windows in f64, i32 and i64, on tensors that are not empty. Each gives null for what it leaves to plain
// evaluation.
std::unique_ptr<Kernel> typed_kernel_for(const Conv& op, const Preparation& preparation);
std::unique_ptr<Kernel> typed_kernel_for(const ConvTranspose& op, const Preparation& preparation);
std::unique_ptr<Kernel> typed_kernel_for(const Pool& op, const Preparation& preparation);

}  // namespace tract::ops
