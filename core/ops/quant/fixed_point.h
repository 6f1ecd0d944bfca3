#pragma once

#include <limits>

#include "core/ops/image/resize.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/pool.h"
#include "core/ops/quant/quantize.h"

// For a format that fixes how its integer ops round, as TFLite does. Each function adds the integer form of an ordinary
// op, which gives the bits of LiteRT's reference kernels, for i8, u8 and i16. A form that those kernels lack is the
// float op between `dequantize` and `quantize`. Ops that only move or pick elements need nothing from here.
namespace tract::ops::fixed_point {

/// An integer tensor and what it stands for.
struct Operand {
  Outlet outlet;
  Quantisation quantisation;
};

/// How a result is stored, and the real bounds of its fused activation: 0 and 6 for Relu6.
struct Result {
  Quantisation quantisation;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// Weights lie as the ordinary op takes them, and may have a scale for each output channel, whatever their `axis` says.
// The bias is a vector of i32 or i64, in units of the input's scale times the weights'.
Outlet conv(Builder& b, const Window& window, bool depthwise, const Operand& x, const Operand& filter,
            std::optional<Outlet> bias, const Result& result);
Outlet conv_transpose(Builder& b, const Window& window, Outlet shape, const Operand& x, const Operand& filter,
                      std::optional<Outlet> bias, const Result& result);
/// `x` is [..., depth], of rank 2 or more, and `weights` is [outputs, depth].
Outlet dense(Builder& b, const Operand& x, const Operand& weights, std::optional<Outlet> bias, const Result& result);
Outlet matmul(Builder& b, const Operand& x, const Operand& y, bool transpose_x, bool transpose_y, const Result& result);

/// Add, Sub, Mul, Div, SquaredDifference and the like, with broadcasting.
Outlet binary(Builder& b, BinaryFn fn, const Operand& x, const Operand& y, const Result& result);
/// A comparison, which gives bool.
Outlet compare(Builder& b, BinaryFn fn, const Operand& x, const Operand& y);
Outlet prelu(Builder& b, const Operand& x, const Operand& slope, const Quantisation& result);

/// Any function of one element. `alpha` is as for `Unary`.
Outlet unary(Builder& b, UnaryFn fn, float alpha, const Operand& x, const Quantisation& result);
/// Relu, Relu6 and their kind, by the result's bounds.
Outlet clamp(Builder& b, const Operand& x, const Result& result);
/// The same real numbers in another type or scale.
Outlet requantise(Builder& b, const Operand& x, const Quantisation& result);
Outlet concat(Builder& b, const std::vector<Operand>& parts, int64_t axis, const Quantisation& result);

/// The result has the scale and the zero point of `x`.
Outlet pool(Builder& b, PoolFn fn, const Ints& kernel, const Window& window, const Operand& x, const Result& result);
Outlet reduce(Builder& b, ReduceFn fn, const Operand& x, Outlet axes, bool keep_dims, const Quantisation& result);
/// The result has the type, the scale and the zero point of `x`.
Outlet resize_bilinear(Builder& b, ResizeGrid grid, const Operand& x, Outlet size);

// Along the last axis.
Outlet softmax(Builder& b, const Operand& x, float beta, const Quantisation& result);
Outlet log_softmax(Builder& b, const Operand& x, const Quantisation& result);
Outlet l2_normalise(Builder& b, const Operand& x, const Quantisation& result);

}  // namespace tract::ops::fixed_point
