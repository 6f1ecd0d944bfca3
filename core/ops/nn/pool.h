#pragma once

#include "core/ops/nn/window.h"

namespace tract::ops {

enum class PoolFn { Max, Average };

/// Padding never counts, in a maximum or in an average.
class Pool : public Op {
 public:
  Pool(PoolFn fn, Ints kernel, Window window);
  std::string name() const override { return fn == PoolFn::Max ? "MaxPool" : "AvgPool"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const PoolFn fn;
  const Ints kernel;
  const Window window;
};

}  // namespace tract::ops
