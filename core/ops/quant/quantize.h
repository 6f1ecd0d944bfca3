#pragma once

#include "core/graph/graph.h"

// The normal form of a quantised model: integer tensors, with `Dequantize` and `Quantize` around ordinary ops.
// Lowering absorbs the two, so that the work between them is done in integers.
namespace tract::ops {

/// Which way a value goes that lies halfway between two integers.
enum class Ties { ToEven, AwayFromZero };

/// (x, scale, zero_point): round(x / scale) + zero_point, saturated to the zero point's type. A NaN gives that type's
/// least value. The scale and the zero point broadcast to `x`, so one op serves a whole tensor, channels and blocks.
class Quantize : public Op {
 public:
  explicit Quantize(Ties ties = Ties::ToEven) : ties(ties) {}
  std::string name() const override { return "Quantize"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;

  const Ties ties;
};

/// (x, scale, zero_point): (x - zero_point) * scale, in the scale's type. They broadcast as for `Quantize`.
class Dequantize : public Op {
 public:
  std::string name() const override { return "Dequantize"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  bool is_elementwise() const override { return true; }
  void eval(const Tensors& in, Tensors& out) const override;
};

/// What the integers of a tensor stand for: (integer - zero point) * scale.
struct Quantisation {
  static Quantisation per_tensor(Type type, float scale, int64_t zero_point) { return {type, {scale}, {zero_point}}; }

  bool is_per_tensor() const { return scales.size() == 1; }
  float scale(size_t channel = 0) const { return scales[is_per_tensor() ? 0 : channel]; }
  int64_t zero_point(size_t channel = 0) const { return zero_points[zero_points.size() == 1 ? 0 : channel]; }
  bool operator==(const Quantisation&) const = default;

  /// A plain integer type.
  Type type = Type::I8;
  /// One, or one for each position along `axis`.
  std::vector<float> scales;
  /// One, or as many as the scales.
  Ints zero_points;
  int axis = 0;
};

/// The least and the greatest value of an integer type of at most 32 bits.
std::pair<int64_t, int64_t> integer_range(Type type);

// For constant parameters. With a scale for each channel, a non-negative axis needs the rank of `x` to be known.
Outlet quantize(Builder& b, Outlet x, const Quantisation& to, Ties ties);
Outlet dequantize(Builder& b, Outlet x, const Quantisation& from);

/// A vector of scales or zero points in the shape that broadcasts along that axis of `x`, whose rank must be known
/// unless the axis is negative. A scalar stays as it is, and a vector of one element becomes a scalar.
Outlet along_axis(Builder& b, Outlet parameters, Outlet x, int64_t axis);

/// The exact i32 sums of `product`, a Conv or a MatMul, on 8-bit operands less their zero points, which broadcast to
/// them. Padding stands for the zero point.
Outlet integer_product(Builder& b, OpPtr product, Outlet x, Outlet x_zero_point, Outlet weights,
                       Outlet weights_zero_point);

}  // namespace tract::ops
