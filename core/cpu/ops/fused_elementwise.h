#pragma once

#include "core/kernels/elementwise.h"
#include "core/ops/copy.h"

namespace tract::ops {

/// Element-wise ops, with the slices and broadcasts that feed them, run as one loop.
class FusedElementwise : public Op {
 public:
  static constexpr size_t kMaxOperands = 16;

  struct Definition {
    kernels::ElementProgram program;
    /// What the loop walks. Each result has as many elements.
    Dims shape;
    /// Each has that shape.
    std::vector<Walk> inputs;
    Facts results;
    /// The program for people: "Mul(Tanh(x0), Sigmoid(x1))".
    std::string formula;
  };

  explicit FusedElementwise(Definition definition) : definition(std::move(definition)) {}
  std::string name() const override { return "FusedElementwise"; }
  Attributes attributes() const override;
  size_t output_count() const override { return definition.results.size(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool has_eval() const override { return false; }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
  OpPtr bind(const Bindings& bindings) const override;

  const Definition definition;
};

}  // namespace tract::ops
