#pragma once

#include "core/graph/kernel.h"

namespace tract {

/// The fastest kernel for that op, on those types and shapes, with the current instruction set. Null means `Op::eval`.
/// An op that is not in this function's table, such as a fused, stateful or custom one, is asked through `Op::prepare`.
std::unique_ptr<Kernel> choose_kernel(const Op& op, const Preparation& preparation);

}  // namespace tract
