#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// The product of the last two axes of (a, b); the others broadcast.
class MatMul : public Op {
 public:
  explicit MatMul(bool transpose_a = false, bool transpose_b = false, bool matrices_only = false)
      : transpose_a(transpose_a), transpose_b(transpose_b), matrices_only(matrices_only) {}
  std::string name() const override { return "MatMul"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  bool settles_at_once() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const bool transpose_a, transpose_b;
  /// Both have rank 2. It computes the same, and tells the solver more.
  const bool matrices_only;
};

}  // namespace tract::ops
