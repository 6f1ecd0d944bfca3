#pragma once

#include "core/graph/kernel.h"

namespace tract::ops {

class ArgExtreme;
class Binary;
class Cast;
class Conv;
class ConvTranspose;
class CopyOp;
class Gather;
class LayerNorm;
class Attention;
class MatMul;
class Pool;
class Reduce;
class Resize;
class Select;
class Softmax;
class Unary;

// The kernel of each portable op that has one, for `choose_kernel`. Each gives null for types and shapes that it leaves
// to plain evaluation.

// fused_elementwise.cpp
std::unique_ptr<Kernel> kernel_for(const Binary& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Cast& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Select& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Unary& op, const Preparation& preparation);

// axis_kernels.cpp
std::unique_ptr<Kernel> kernel_for(const ArgExtreme& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Gather& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const LayerNorm& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Attention& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Reduce& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Softmax& op, const Preparation& preparation);

// unfused_layers.cpp
std::unique_ptr<Kernel> kernel_for(const Conv& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const ConvTranspose& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const MatMul& op, const Preparation& preparation);
std::unique_ptr<Kernel> kernel_for(const Pool& op, const Preparation& preparation);

// copy_kernels.cpp
std::unique_ptr<Kernel> kernel_for(const CopyOp& op, const Preparation& preparation);
/// For an op that `updates_first_input`, which must outlive it.
std::unique_ptr<Kernel> in_place_kernel(const Op& op);
std::unique_ptr<Kernel> kernel_for(const Resize& op, const Preparation& preparation);

}  // namespace tract::ops
