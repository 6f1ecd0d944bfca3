#pragma once

#include "core/graph/op.h"
#include "core/ops/math/functions.h"

namespace tract::ops {

/// Whether some integers are an error as its second operand: a divisor of zero, a negative exponent.
constexpr bool refuses_some_integers(BinaryFn fn) {
  return has_trait(row_of(fn), kernels::element_traits::kRefusesSomeIntegers);
}

constexpr bool is_comparison(BinaryFn fn) { return has_trait(row_of(fn), kernels::element_traits::kPredicate); }

/// Which shapes two operands may have. A narrower form computes the same, and tells the solver more.
enum class Operands {
  Broadcast,
  /// The second is a vector along the last axis of the first.
  Bias,
  SameShape,
};

/// A function of two elements.
class Binary : public Op {
 public:
  explicit Binary(BinaryFn fn, Operands operands = Operands::Broadcast) : fn(fn), operands(operands) {}
  std::string name() const override;
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  std::optional<double> harmless_value(size_t input, const Facts& in) const override;
  bool settles_at_once() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;

  const BinaryFn fn;
  const Operands operands;
};

}  // namespace tract::ops
