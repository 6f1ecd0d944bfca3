#pragma once

#include "core/graph/op.h"
#include "core/ops/math/functions.h"

namespace tract::ops {

/// A function of each element.
class Unary : public Op {
 public:
  explicit Unary(UnaryFn fn, float alpha = 0) : fn(fn), alpha(alpha) {}
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  bool settles_at_once() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;

  const UnaryFn fn;
  /// The slope of LeakyRelu.
  const float alpha;
};

class Cast : public Op {
 public:
  explicit Cast(Type to) : to(to) {}
  std::string name() const override { return "Cast"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;

  const Type to;
};

/// An identity that refuses NaNs and infinities.
OpPtr check_finite(std::string message);

}  // namespace tract::ops
