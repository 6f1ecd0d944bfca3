#pragma once

#include <optional>
#include <span>

#include "core/kernels/elementwise.h"
#include "core/ops/copy.h"

namespace tract::ops {

/// How the element-wise kernels read and write a type, if they can.
std::optional<kernels::Storage> element_storage(Type type);

/// Appends an op's arithmetic on the values `operands` to a program, and gives the value of its result.
/// Nothing, and no step, if the op is not element-wise or the kernels lack it for these types.
std::optional<int> add_element_steps(kernels::ElementProgram& program, const Op& op, const Facts& in,
                                     std::span<const int> operands);

/// One loop that does an op on its elements as they are stored, and the order in which it takes the inputs.
struct TypedLoop {
  kernels::ElementLoop loop = nullptr;
  std::vector<int> operands;
};
/// For what programs cannot do: integers, f64 and the rarer functions. The loop is null if there is none.
TypedLoop typed_loop_for(const Op& op, Type type);

/// How an element-wise op reads its input `slot` for a result of shape `result`.
Walk operand_walk(const Op& op, size_t slot, Walk operand, const Dims& result);

}  // namespace tract::ops
