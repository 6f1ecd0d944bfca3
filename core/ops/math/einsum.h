#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// Einstein summation of one or two operands: "bij,bjk->bik". The axes under "..." broadcast.
class Einsum : public Op {
 public:
  /// One character per axis of each operand, and then of the result.
  using Terms = std::vector<std::string>;

  explicit Einsum(std::string equation);
  std::string name() const override { return "Einsum"; }
  Attributes attributes() const override { return {{"equation", equation}}; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  /// With each ellipsis spelt out in labels of its own. Nothing while a rank that this needs is unknown.
  std::optional<Terms> terms(const Facts& in) const;

  const std::string equation;

 private:
  /// An ellipsis is one dot here.
  Terms written_;
};

}  // namespace tract::ops
