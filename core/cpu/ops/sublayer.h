#pragma once

#include <optional>

#include "core/graph/op.h"
#include "core/kernels/conv/layer.h"
#include "core/kernels/precision.h"
#include "core/ops/nn/window.h"

namespace tract::ops {

/// A Conv, ConvTranspose, MatMul or Pool over f32, with its constants and the element-wise work that follows it:
/// y = epilogue(op(x) * scale + bias).
struct Sublayer {
  /// Nothing if the op is of another kind, its weights are not constant, or no kernel covers it.
  static std::optional<Sublayer> of(OpPtr op, const Facts& inputs);

  template <class T>
  const T* as() const {
    return op_as<T>(op.get());
  }

  Attributes attributes() const;
  /// The op's inputs, when the one that is not constant is `x`.
  Facts inputs_with(const Fact& x) const;
  Fact result_for(const Fact& x) const;
  /// The kernels' view of it: always an image, of which a product or a 1-D window has one line.
  kernels::WindowGeometry window_for(const Fact& x, const Fact& y) const;

  /// Null for a product.
  const Window* window() const;
  Ints kernel() const;
  bool is_depthwise() const;
  /// A convolution or pool whose window is one pixel, with no padding. It may have strides.
  bool is_pointwise() const;
  /// A pointwise convolution of `x` with no strides and one group.
  bool mixes_channels_only(const Fact& x) const;

  OpPtr op;
  Facts inputs;
  size_t x_slot = 0;
  /// No value for a pool.
  Tensor weights;
  /// Empty, or one for each output channel. A pool has neither.
  std::vector<float> scale, bias;
  kernels::Epilogue epilogue;
  kernels::Precision precision = kernels::Precision::F32;
  /// For display: the names of the ops that those three stand for.
  std::string absorbed;
};

/// The kernels' view of a window of one or two axes that takes the shape `in` to `out`.
kernels::WindowGeometry geometry_of(const Window& window, const Ints& kernel, const Shape& in, const Shape& out,
                                    bool is_transposed = false);

Fact result_of(const std::vector<Sublayer>& sublayers, Fact x);

}  // namespace tract::ops
