#pragma once

#include "core/graph/op.h"

namespace tract::ops {

enum class UnaryFn {
  // clang-format off
  Abs, Neg, Sign, Square, Reciprocal, Sqrt, Rsqrt, Exp, Expm1, Log, Log1p, Ceil, Floor, Round,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh, Erf, Erfc, Erfinv, Ndtri, Lgamma, Digamma,
  Relu, Relu6, LeakyRelu, Elu, Selu, Sigmoid, Softplus, Softsign,
  Swish,      // x * sigmoid(x)
  HardSwish,  // x * relu6(x + 3) / 6
  Gelu,       // x * (1 + erf(x / sqrt 2)) / 2
  GeluTanh,   // x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 x^3))) / 2
  IsFinite, IsInf, IsNan, LogicalNot, Invert, Conj
  // clang-format on
};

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
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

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
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  const Type to;
};

/// An identity that refuses NaNs and infinities.
OpPtr check_finite(std::string message);

}  // namespace tract::ops
