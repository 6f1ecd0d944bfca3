// The builders of fixed_point.h, but for the functions of one element.

#include "core/ops/quant/fixed_point.h"

#include <algorithm>

#include "core/ops/build.h"
#include "core/ops/define.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/quant/fixed_checks.h"
#include "core/ops/quant/integer_binary.h"
#include "core/ops/quant/integer_means.h"
#include "core/ops/quant/integer_product.h"
#include "core/ops/quant/integer_softmax.h"
#include "core/ops/quant/lookup.h"

namespace tract::ops::fixed_point {
namespace {

using kernels::Rounding;

Outlet real(Builder& b, const Operand& x) { return dequantize(b, x.outlet, x.quantisation); }

Outlet stored(Builder& b, Outlet value, const Quantisation& result) {
  return quantize(b, value, result, Ties::AwayFromZero);
}

// For a result that is already on its scale.
Outlet bounded(Builder& b, Outlet x, const Result& result) {
  const auto [low, high] = stored_range(result);
  const Type type = result.quantisation.type;
  if (low > integer_range(type).first) x = ops::binary(b, BinaryFn::Maximum, x, b.constant(type, low));
  return high < integer_range(type).second ? ops::binary(b, BinaryFn::Minimum, x, b.constant(type, high)) : x;
}

// One for all channels if they agree. Channels are the last axis of the weights, unless those are `transposed`.
Outlet zero_points_of(Builder& b, const Quantisation& weights, bool transposed) {
  const Ints& values = weights.zero_points;
  if (std::ranges::count(values, values[0]) == std::ssize(values)) return b.constant(weights.type, double(values[0]));
  const Shape shape = transposed ? Shape{std::ssize(values), 1} : Shape{std::ssize(values)};
  return b.constant(Tensor::from_ints(weights.type, shape, values));
}

struct Product {
  OpPtr op;
  Rounding rounding;
  /// Whether the product of the two scales is rounded to f32.
  bool rounds_scales = false;
  bool has_transposed_weights = false;
};

Outlet add_product(Builder& b, const Product& product, const Operand& x, const Operand& weights,
                   std::optional<Outlet> bias, const Result& result, std::optional<Outlet> shape = {}) {
  check_activations({x.quantisation, result.quantisation});
  check_scales(weights.quantisation);
  const auto [low, high] = stored_range(result);
  kernels::Requantisation requantisation{product.rounding, {}, int32_t(result.quantisation.zero_point()), low, high};
  for (const float scale : weights.quantisation.scales) {
    const double both = double(x.quantisation.scale()) * scale;
    requantisation.factors.emplace_back((product.rounds_scales ? float(both) : both) / result.quantisation.scale());
  }
  Outlets inputs = {x.outlet, weights.outlet, b.constant(x.quantisation.type, double(x.quantisation.zero_point())),
                    zero_points_of(b, weights.quantisation, product.has_transposed_weights)};
  if (bias || shape) inputs.push_back(bias ? *bias : b.constant(Type::I32, 0));
  if (shape) inputs.push_back(*shape);
  return b.add(make_op<IntegerProduct>(product.op, std::move(requantisation), result.quantisation.type), inputs);
}

// The sums of i16 have 64 bits, unless the bias has 32.
Rounding rounding_of_sums(const Builder& b, const Operand& x, std::optional<Outlet> bias) {
  const bool is_wide = x.quantisation.type == Type::I16 && !(bias && b.fact(*bias).type == Type::I32);
  return is_wide ? Rounding::FixedWide : Rounding::Fixed;
}

OpPtr l2_normalisation(const Quantisation& x) {
  return define({
      .name = "IntegerL2Normalise",
      .attributes = {{"zero_point", x.zero_point()}},
      .axis_map = mixes_last_axes(1),
      .rules =
          [](Solver& s, Ports in, Ports out) {
            s.require_rank(in[0], 1);
            s.alike(out[0], in[0]);
          },
      .eval =
          [zero_point = x.zero_point()](const Tensors& in, Tensors& out) {
            Ints values = in[0].ints();
            const auto [low, high] = integer_range(in[0].type());
            for (size_t at = 0, length = in[0].dim(-1); at < values.size(); at += length) {
              const std::span row(&values[at], length);
              int64_t squares = 0;
              for (const int64_t value : row) squares += (value - zero_point) * (value - zero_point);
              const FixedFactor factor = inverse_root(int32_t(std::min<int64_t>(squares, INT32_MAX)));
              for (int64_t& value : row) {
                const int32_t centred = int32_t(value - zero_point);
                // 1 is 128 steps. The two types apply that factor at different points.
                const int64_t steps = low == 0 ? factor.times(128 * centred) + 128
                                               : FixedFactor{factor.mantissa, factor.exponent + 7}.times(centred);
                value = std::clamp(steps, low, high);
              }
            }
            out[0].assign(values);
          },
  });
}

}  // namespace

Outlet conv(Builder& b, const Window& window, bool depthwise, const Operand& x, const Operand& filter,
            std::optional<Outlet> bias, const Result& result) {
  const Rounding rounding = rounding_of_sums(b, x, depthwise ? std::nullopt : bias);
  return add_product(b, {make_op<Conv>(window, depthwise), rounding, x.quantisation.type == Type::U8}, x, filter, bias,
                     result);
}

Outlet conv_transpose(Builder& b, const Window& window, Outlet shape, const Operand& x, const Operand& filter,
                      std::optional<Outlet> bias, const Result& result) {
  const Product product{make_op<ConvTranspose>(window), rounding_of_sums(b, x, bias), x.quantisation.type == Type::U8,
                        true};
  return add_product(b, product, x, filter, bias, result, shape);
}

Outlet dense(Builder& b, const Operand& x, const Operand& weights, std::optional<Outlet> bias, const Result& result) {
  return add_product(b, {make_op<MatMul>(false, true), Rounding::F64, false, true}, x, weights, bias, result);
}

Outlet matmul(Builder& b, const Operand& x, const Operand& y, bool transpose_x, bool transpose_y,
              const Result& result) {
  const Product product{make_op<MatMul>(transpose_x, transpose_y), rounding_of_sums(b, x, {}), true, transpose_y};
  return add_product(b, product, x, y, {}, result);
}

Outlet binary(Builder& b, BinaryFn fn, const Operand& x, const Operand& y, const Result& result) {
  check_activations({x.quantisation, y.quantisation, result.quantisation});
  if (!IntegerBinary::supports(fn))
    return bounded(b, stored(b, ops::binary(b, fn, real(b, x), real(b, y)), result.quantisation), result);
  return b.add(make_op<IntegerBinary>(fn, x.quantisation, y.quantisation, result.quantisation, stored_range(result)),
               {x.outlet, y.outlet});
}

Outlet compare(Builder& b, BinaryFn fn, const Operand& x, const Operand& y) {
  if (size_of(x.quantisation.type) > 1) return ops::binary(b, fn, real(b, x), real(b, y));
  return binary(b, fn, x, y, {x.quantisation});
}

Outlet prelu(Builder& b, const Operand& x, const Operand& slope, const Quantisation& result) {
  return binary(b, BinaryFn::Prelu, x, slope, {result});
}

Outlet concat(Builder& b, const std::vector<Operand>& parts, int64_t axis, const Quantisation& result) {
  Outlets rescaled;
  for (const auto& [outlet, part] : parts) {
    check_activations({part, result});
    if (part.scale() == result.scale() && part.zero_point() == result.zero_point()) {
      rescaled.push_back(outlet);
      continue;
    }
    const float scale = part.scale() * (1 / result.scale()), offset = float(-part.zero_point()) * scale;
    rescaled.push_back(lookup(b, "Requantise", outlet, part.type, result.type, [&](int32_t value) {
      return nearest_integer(float(value) * scale + offset) + result.zero_point();
    }));
  }
  return ops::concat(b, std::move(rescaled), axis);
}

Outlet pool(Builder& b, PoolFn fn, const Ints& kernel, const Window& window, const Operand& x, const Result& result) {
  check_activations({result.quantisation});
  const OpPtr op = fn == PoolFn::Max ? make_op<Pool>(fn, kernel, window) : make_op<IntegerAveragePool>(kernel, window);
  return bounded(b, b.add(op, {x.outlet}), result);
}

Outlet reduce(Builder& b, ReduceFn fn, const Operand& x, Outlet axes, bool keep_dims, const Quantisation& result) {
  check_activations({x.quantisation, result});
  if (fn == ReduceFn::Sum || fn == ReduceFn::Mean)
    return b.add(make_op<IntegerReduce>(fn, keep_dims, x.quantisation, result), {x.outlet, axes});
  const OpPtr op = make_op<Reduce>(fn, keep_dims);
  if (fn == ReduceFn::Prod) return stored(b, b.add(op, {real(b, x), axes}), result);
  return requantise(b, {b.add(op, {x.outlet, axes}), x.quantisation}, result);
}

Outlet resize_bilinear(Builder& b, ResizeGrid grid, const Operand& x, Outlet size) {
  return b.add(make_op<IntegerResize>(grid), {x.outlet, size});
}

Outlet softmax(Builder& b, const Operand& x, float beta, const Quantisation& result) {
  check_activations({x.quantisation, result});
  const Type from = x.quantisation.type;
  if (size_of(from) <= 2 && from != Type::U16 && (result.type == from || result.type == Type::I16) && beta > 0)
    return b.add(make_op<IntegerSoftmax>(x.quantisation, beta, result.type), {x.outlet});
  const Outlet logits = ops::binary(b, BinaryFn::Mul, real(b, x), b.constant(Type::F32, beta));
  return stored(b, b.add(make_op<Softmax>(), {logits}), result);
}

Outlet log_softmax(Builder& b, const Operand& x, const Quantisation& result) {
  return stored(b, b.add(make_op<Softmax>(true), {real(b, x)}), result);
}

Outlet l2_normalise(Builder& b, const Operand& x, const Quantisation& result) {
  check_activations({x.quantisation, result});
  if (size_of(result.type) != 1 || result.type != x.quantisation.type) fail("it takes and gives either i8 or u8");
  return b.add(l2_normalisation(x.quantisation), {x.outlet});
}

}  // namespace tract::ops::fixed_point
