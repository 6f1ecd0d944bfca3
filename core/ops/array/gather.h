#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// (table, indices, axis).
class Gather : public Op {
 public:
  explicit Gather(int64_t batch_dims = 0) : batch_dims(batch_dims) {}
  std::string name() const override { return "Gather"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::optional<double> harmless_value(size_t input, const Facts& in) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return input == 0; }

  const int64_t batch_dims;
};

}  // namespace tract::ops
