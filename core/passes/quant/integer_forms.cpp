#include "core/passes/quant/integer_forms.h"

#include <algorithm>
#include <cmath>

#include "core/graph/infer.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/copy.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/quant/integer_binary.h"
#include "core/ops/quant/integer_product.h"
#include "core/passes/quant/stored_form.h"

namespace tract {
namespace quant {
namespace {

using declutter::Result;
using ops::BinaryFn;
using ops::UnaryFn;

bool is_byte(const Tensor& zero_points) { return is_integer(zero_points.type()) && size_of(zero_points.type()) == 1; }

std::optional<StoredForm> activations(Patch& patch, Value real) {
  std::optional<StoredForm> form = stored_form(patch, real);
  return form && form->is_per_tensor() && is_byte(form->zero_points) ? form : std::nullopt;
}

// What lies between an op and the `Quantize` of its result: clamps, which become the range of the integers, and moves,
// which are done to those instead.
class Ending {
 public:
  /// Nothing unless `quantize` makes bytes, with one scale and ties to even.
  static std::optional<Ending> of(Value quantize) {
    const auto* op = quantize.as<ops::Quantize>();
    const std::optional<StoredForm> form = op && op->ties == ops::Ties::ToEven ? parameters_of(quantize) : std::nullopt;
    if (!form || !form->is_per_tensor() || !is_byte(form->zero_points)) return std::nullopt;
    Ending ending(quantize[0], form->quantisation());
    for (int steps = 0; steps < kMaxSteps && ending.source.has_one_use() && ending.step_back();) ++steps;
    return ending;
  }

  std::pair<int32_t, int32_t> range() const {
    const Tensor zero_point = Tensor::filled(result.type, {}, double(result.zero_point()));
    const Tensors in = {Tensor::of<float>({2}, {low_, high_}), Tensor::scalar(result.scale()), zero_point};
    const Ints bounds = evaluate(ops::Quantize(), in)[0].ints();
    return {int32_t(bounds[0]), int32_t(bounds[1])};
  }

  Outlet finish(Patch& patch, Outlet integers) const {
    for (auto move = moves_.rbegin(); move != moves_.rend(); ++move) {
      Outlets inputs = move->node().inputs;
      inputs[0] = integers;
      integers = patch.add(move->node().op, inputs);
    }
    return integers;
  }

  Value source;
  ops::Quantisation result;

 private:
  static constexpr int kMaxSteps = 8;

  Ending(Value source, ops::Quantisation result) : source(source), result(std::move(result)) {}

  bool step_back() {
    if (source.is_reshaped() || source.as<ops::Transpose>()) {
      moves_.push_back(source);
      source = source[0];
      return true;
    }
    if (source.is(UnaryFn::Relu)) return clamp(source[0], 0, INFINITY);
    if (source.is(UnaryFn::Relu6)) return clamp(source[0], 0, 6);
    if (!source.is(BinaryFn::Maximum) && !source.is(BinaryFn::Minimum)) return false;
    const auto operands = declutter::with_constant(source);
    const auto bound = float(operands ? operands->constant.uniform().value_or(NAN) : NAN);
    if (std::isnan(bound)) return false;
    return source.is(BinaryFn::Maximum) ? clamp(operands->x, bound, INFINITY) : clamp(operands->x, -INFINITY, bound);
  }

  // This clamp comes before those that were met so far.
  bool clamp(Value input, float low, float high) {
    std::tie(low_, high_) = std::pair(std::clamp(low, low_, high_), std::clamp(high, low_, high_));
    source = input;
    return true;
  }

  float low_ = -INFINITY, high_ = INFINITY;
  std::vector<Value> moves_;
};

bool is_layer(Value y) { return y.as<ops::Conv>() || y.as<ops::MatMul>() || y.as<ops::ConvTranspose>(); }

// One for each output of the layer `y`, or one for all. Empty if the weights' scales vary along another axis.
std::vector<float> scales_by_output(Value y, const Tensor& scales) {
  if (scales.size() == 1) return {scales.values<float>()[0]};
  const std::optional<Shape> weights = y[1].fact().fixed_shape();
  if (!weights) return {};
  const bool is_transposed = y.as<ops::ConvTranspose>() || (y.as<ops::MatMul>() && y.as<ops::MatMul>()->transpose_b);
  const bool is_depthwise = y.as<ops::Conv>() && y.as<ops::Conv>()->depthwise;
  const int rank = int(weights->size()), first = rank - (is_transposed || is_depthwise ? 2 : 1);
  const int end = is_transposed ? rank - 1 : rank;
  Shape shape(rank, 1);
  std::copy(weights->begin() + first, weights->begin() + end, shape.begin() + first);
  if (!varies_only_along(scales, rank, first, end) || y.fact().dim(-1) != volume(shape)) return {};
  const Tensor all = ops::broadcast_to(scales, shape);
  return {all.values<float>().begin(), all.values<float>().end()};
}

// The integers of a bias that is stored in the units of the sums, as a vector.
std::optional<Outlet> bias_of(Patch& patch, Value real, const Fact& sums, const std::vector<double>& units) {
  const std::optional<StoredForm> bias = stored_form(patch, real);
  const std::optional<int64_t> channels = sums.dim(-1).integer();
  if (!bias || !channels || real.fact().size() != *channels || real.fact().dim(-1) != *channels) return std::nullopt;
  if (real.fact().rank() > sums.rank() || bias->zero_points.size() != 1 || bias->zero_points.ints()[0] != 0)
    return std::nullopt;
  const std::vector<double> scales = bias->scales.doubles();
  for (size_t i = 0; i < std::max(scales.size(), units.size()); ++i) {
    if (std::abs(scales[i % scales.size()] / units[i % units.size()] - 1) > 0x1p-22) return std::nullopt;
  }
  return real.fact().rank() == 1 ? bias->integers : ops::reshape(patch, bias->integers, {*channels});
}

// quantize(layer(dequantize(x), dequantize(w)) + dequantize(bias)) = the layer of the integers, requantised
Result absorb_into_layer(Match& match) {
  const std::optional<Ending> ending = Ending::of(Value(match));
  if (!ending || !ending->source.has_one_use()) return std::nullopt;
  const Value sum = ending->source;
  const bool has_bias = sum.is(BinaryFn::Add);
  const size_t slot = has_bias && !is_layer(sum[0]) ? 1 : 0;
  const Value y = has_bias ? sum[slot] : sum;
  if (!is_layer(y) || !y.has_one_use()) return std::nullopt;

  Patch patch(match.graph);
  const bool is_transposed = y.as<ops::ConvTranspose>() != nullptr;
  const std::optional<StoredForm> x = activations(patch, y[is_transposed ? 2 : 0]), weights = stored_form(patch, y[1]);
  if (!x || !weights || !is_byte(weights->zero_points)) return match.decline("its operands are not dequantised bytes");
  std::vector<double> units;
  for (const float scale : scales_by_output(y, weights->scales)) units.push_back(x->quantisation().scale() * scale);
  if (units.empty()) return match.decline("the scales of its weights do not go by output");

  Outlets inputs = {x->integers, weights->integers, patch.constant(x->zero_points),
                    patch.constant(weights->zero_points)};
  if (has_bias) {
    const std::optional<Outlet> bias = bias_of(patch, sum[1 - slot], y.fact(), units);
    if (!bias) return match.decline("its bias is not stored in the units of its sums");
    inputs.push_back(*bias);
  }
  if (is_transposed && !has_bias) inputs.push_back(patch.constant(Type::I32, 0));
  if (is_transposed) inputs.push_back(y[0]);

  const auto [low, high] = ending->range();
  kernels::Requantisation requantisation{kernels::Rounding::F32, {}, int32_t(ending->result.zero_point()), low, high};
  for (const double unit : units) requantisation.factors.emplace_back(float(unit / ending->result.scale()));
  if (!std::ranges::all_of(requantisation.factors,
                           [](const auto& factor) { return std::isnormal(float(factor.real)); }))
    return match.decline("its scales are too far apart");
  const OpPtr op = make_op<ops::IntegerProduct>(y.node().op, std::move(requantisation), ending->result.type);
  return match.replace(patch, ending->finish(patch, patch.add(op, inputs)));
}

// quantize(dequantize(a) + dequantize(b)) is one op, and so is their product
Result absorb_into_binary(Match& match) {
  const std::optional<Ending> ending = Ending::of(Value(match));
  if (!ending || !ending->source.has_one_use()) return std::nullopt;
  const Value y = ending->source;
  if (!y.is(BinaryFn::Add) && !y.is(BinaryFn::Mul)) return std::nullopt;
  Patch patch(match.graph);
  const std::optional<StoredForm> a = activations(patch, y[0]), b = activations(patch, y[1]);
  if (!a || !b) return std::nullopt;
  const OpPtr op = make_op<ops::IntegerBinary>(y.as<ops::Binary>()->fn, a->quantisation(), b->quantisation(),
                                               ending->result, ending->range(), true);
  return match.replace(patch, ending->finish(patch, patch.add(op, {a->integers, b->integers})));
}

// The conversion of `real`'s integers to those of `quantize`, which lowering makes a table of, or drops.
std::optional<Outlet> requantised(Patch& patch, Value quantize, Value real) {
  const std::optional<StoredForm> x = activations(patch, real);
  if (!x) return std::nullopt;
  return patch.add(quantize.node().op,
                   {ops::dequantize(patch, x->integers, x->quantisation()), quantize[1], quantize[2]});
}

// quantize(move(dequantize(x))) = quantize(dequantize(move(x))), and likewise for each part of a concatenation
Result move_integers(Match& match) {
  const Value y(match);
  if (!y.as<ops::Quantize>() || y[0].as<ops::Dequantize>() || !y[0].has_one_use()) return std::nullopt;
  if (y[1].fact().rank() != 0 || y[2].fact().rank() != 0) return std::nullopt;
  Patch patch(match.graph);
  if (const std::optional<Outlet> moved = requantised(patch, y, y[0])) return match.replace(patch, *moved);
  if (!y[0].as<ops::Concat>()) return std::nullopt;
  Outlets inputs = y[0].node().inputs;
  for (size_t slot = 0; slot + 1 < inputs.size(); ++slot) {
    const std::optional<Outlet> part = requantised(patch, y, y[0][slot]);
    if (!part) return std::nullopt;
    inputs[slot] = *part;
  }
  return match.replace(patch, patch.add(y[0].node().op, inputs));
}

}  // namespace
}  // namespace quant

Pass integer_forms() {
  return {"integers",
          {{"absorb_into_layer", quant::absorb_into_layer},
           {"absorb_into_binary", quant::absorb_into_binary},
           {"move_integers", quant::move_integers}}};
}

}  // namespace tract
