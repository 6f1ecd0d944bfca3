#pragma once

#include "core/base/function_ref.h"
#include "core/passes/pass.h"
#include "core/tensor/closeness.h"

namespace tract {

struct FaultyPass {
  /// "kernels" if the fault comes with the fast kernels, before any lowering; "plan" if no pass brings it back.
  std::string pass;
  /// The first of the user's tensors that the pass changes; empty if none can be told.
  std::string tensor;
};

/// Finds, by bisection, the first pass after which the outputs of `runs` no longer satisfy `agrees`, given that they
/// do not after all passes. Nothing if they do not before any pass either.
std::optional<FaultyPass> find_faulty_pass(const Graph& analysed, const Pipeline& pipeline,
                                           const std::vector<Tensors>& runs,
                                           FunctionRef<bool(const std::vector<Tensors>& outputs)> agrees,
                                           const Tolerance& tolerance);

}  // namespace tract
