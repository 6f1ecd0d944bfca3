#pragma once

#include "core/ops/nn/pool.h"

// Gradients of pooling and normalisation, for models that explain their answers. `dy` is the gradient of the result.
namespace tract::ops {

/// (shape of x, dy) for an average, and (x, y, dy) for a maximum. A window's gradient goes to its first maximum, or
/// over three axes to every element within 1e-5 of that, as in TensorFlow.
class PoolGradient : public Op {
 public:
  PoolGradient(PoolFn fn, Ints kernel, Window window) : pool(fn, std::move(kernel), std::move(window)) {}
  std::string name() const override { return pool.name() + "Gradient"; }
  Attributes attributes() const override { return pool.attributes(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const Pool pool;
};

/// (dy, x, y). See `local_response_norm`.
OpPtr local_response_gradient(int64_t radius, float bias, float alpha, float beta);

}  // namespace tract::ops
