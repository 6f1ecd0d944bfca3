#pragma once

#include "core/graph/op.h"
#include "core/kernels/elementwise.h"

namespace tract::ops {

/// Element-wise ops, with the slices and broadcasts that feed them, run as one loop. For fixed shapes only.
class FusedElementwise : public Op {
 public:
  static constexpr size_t kMaxOperands = 16;

  struct Definition {
    kernels::ElementProgram program;
    /// What the loop walks. Each result has as many elements.
    Shape shape;
    std::vector<kernels::ElementInput> inputs;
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

  const Definition definition;
};

}  // namespace tract::ops
