#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// (condition, if true, if false), with broadcasting.
class Select : public Op {
 public:
  explicit Select(bool by_row = false) : by_row(by_row) {}
  std::string name() const override { return "Select"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  bool is_elementwise() const override { return !by_row; }
  void eval(const Tensors& in, Tensors& out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return input > 0; }

  /// The choices have one shape, and the condition has that shape, is a scalar, or is a vector along the first axis.
  const bool by_row;
};

}  // namespace tract::ops
