#pragma once

#include "core/graph/op.h"
#include "core/kernels/integer/rescale.h"

namespace tract::ops {

class Conv;

/// (x, weights, zero point of x, zero point of the weights[, bias[, shape]]): a Conv, a ConvTranspose or a MatMul of
/// 8- or 16-bit integers less their zero points, which broadcast to them. The bias is a vector of integers along the
/// last axis, or a scalar. Only a ConvTranspose takes the shape of its result.
class IntegerProduct : public Op {
 public:
  enum Input : uint8_t { kX, kWeights, kXZeroPoint, kWeightsZeroPoint, kBias, kShape };

  /// Gives the sums, in i32.
  explicit IntegerProduct(OpPtr product) : product(std::move(product)), type(Type::I32) {}
  IntegerProduct(OpPtr product, kernels::Requantisation requantisation, Type type)
      : product(std::move(product)), requantisation(std::move(requantisation)), type(type) {}

  std::string name() const override { return "Integer" + product->name(); }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  /// The same arithmetic around another window.
  OpPtr with_product(OpPtr other) const;

  const OpPtr product;
  const std::optional<kernels::Requantisation> requantisation;
  const Type type;

 private:
  /// Those that `product` takes, in its order.
  template <class T>
  std::vector<T> operands(T x, T weights, const std::vector<T>& in) const;
};

/// The op itself, or the one that an `IntegerProduct` holds. Null if that is no Conv.
const Conv* convolution_in(const Op& op);

Attributes attributes_of(const kernels::Requantisation& requantisation);

}  // namespace tract::ops
