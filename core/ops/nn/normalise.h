#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// Over the last axis.
class Softmax : public Op {
 public:
  explicit Softmax(bool log = false) : log(log) {}
  std::string name() const override { return log ? "LogSoftmax" : "Softmax"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const bool log;
};

/// (x, scale, offset): (x - mean) / sqrt(variance + epsilon) * scale + offset over the last axis, along which
/// scale and offset are vectors. One that does not centre takes the mean to be 0, and is an RMS norm.
class LayerNorm : public Op {
 public:
  explicit LayerNorm(double epsilon, bool centres = true) : epsilon(epsilon), centres(centres) {}
  std::string name() const override { return centres ? "LayerNorm" : "RmsNorm"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const double epsilon;
  const bool centres;
};

/// x / (bias + alpha * the sum of squares within `radius` channels) ^ beta.
OpPtr local_response_norm(int64_t radius, float bias, float alpha, float beta);
/// (logits [batch, classes], labels [batch]) -> (loss, gradient).
OpPtr sparse_cross_entropy();

}  // namespace tract::ops
