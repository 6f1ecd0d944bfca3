#pragma once

#include "core/ops/nn/window.h"

namespace tract::ops {

/// (x, filter), over any number of spatial axes. The filter is [kernel..., in / groups, out], or
/// [kernel..., in, multiplier] if depthwise.
class Conv : public Op {
 public:
  explicit Conv(Window window, bool depthwise = false);
  std::string name() const override { return depthwise ? "DepthwiseConv" : "Conv"; }
  Attributes attributes() const override { return window.attributes(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  bool settles_at_once() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const Window window;
  const bool depthwise;
};

/// (shape of the result, filter, y): the transpose of the Conv that takes such a result to y.
class ConvTranspose : public Op {
 public:
  explicit ConvTranspose(Window window, bool depthwise = false);
  std::string name() const override { return depthwise ? "DepthwiseConvTranspose" : "ConvTranspose"; }
  Attributes attributes() const override { return window.attributes(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const Window window;
  const bool depthwise;
};

/// (x, shape of the filter, gradient of y): the gradient of a Conv's filter.
class ConvFilterGradient : public Op {
 public:
  explicit ConvFilterGradient(Window window, bool depthwise = false);
  std::string name() const override { return depthwise ? "DepthwiseConvFilterGradient" : "ConvFilterGradient"; }
  Attributes attributes() const override { return window.attributes(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const Window window;
  const bool depthwise;
};

}  // namespace tract::ops
