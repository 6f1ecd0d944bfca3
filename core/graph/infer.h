#pragma once

#include "core/base/function_ref.h"
#include "core/graph/op.h"

namespace tract {

/// Runs an op's rules on its facts to a fixed point, and works out small constant and symbolic results.
/// What was learnt is in `solver.lessons()`.
void solve(const Op& op, std::span<Fact* const> in, std::span<Fact* const> out, Solver& solver);

/// The facts of the outputs, from those of the inputs alone.
Facts infer(const Op& op, Facts in);
/// The same for facts that lie elsewhere.
Facts infer(const Op& op, size_t count, FunctionRef<const Fact&(size_t)> input);

/// The types and shapes of the outputs for these very inputs.
Facts infer(const Op& op, const Tensors& in);

/// Checks the inputs by the rules, allocates the outputs, and evaluates plainly.
Tensors evaluate(const Op& op, const Tensors& in);

}  // namespace tract
