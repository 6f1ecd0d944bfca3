#include "core/passes/readers.h"

#include <algorithm>
#include <cmath>

#include "core/cpu/ops/fused_attention.h"
#include "core/cpu/ops/fused_layer.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/shape.h"
#include "core/ops/image/resize.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalise.h"
#include "core/ops/nn/pool.h"
#include "core/passes/affine.h"

namespace tract {
namespace {

// Keeps a rewrite's work on each node bounded. The shortcuts of a deep residual network fit.
constexpr int kMaxFollowedReaders = 256;

enum class Detail { LastBit, ExactValue, ZeroSign };

/// What a reader does with a detail of its operand.
enum class Effect { Hides, PassesOn, Reads };

Effect by_detail(Detail detail, Effect last_bit, Effect zero_sign) {
  return detail == Detail::ZeroSign ? zero_sign : last_bit;
}

Effect effect_of(ops::UnaryFn fn, Detail detail) {
  using enum ops::UnaryFn;
  // clang-format off
  switch (fn) {
    // All of these leave a large number as it is.
    case Neg: case Relu: case Relu6: case LeakyRelu: case Elu: case Selu: case Softplus:
    case HardSwish: case Swish: case Gelu: case GeluTanh:
      return Effect::PassesOn;
    case Abs: case Square:
      return by_detail(detail, Effect::PassesOn, Effect::Hides);
    // The last bit of a large angle is much of a turn.
    case Floor: case Ceil: case Round: case Sign: case Sin: case Cos:
      return by_detail(detail, Effect::Reads, Effect::PassesOn);
    // The last bit of these is an approximation's already.
    case Tanh: case Erf: case Atan: case Sinh: case Asinh: case Expm1: case Softsign:
      return by_detail(detail, Effect::Hides, Effect::PassesOn);
    case Exp: case Sigmoid: case Cosh: case Erfc: case IsFinite: case IsInf: case IsNan:
      return Effect::Hides;
    default:
      return Effect::Reads;
  }
  // clang-format on
}

// A sum with it either cancels a large mean, or rounds on purpose, as x + 2^23 does.
bool is_large_offset(const Tensor& constant) {
  constexpr int64_t kMaxChannels = 4096;
  return constant && constant.size() > 0 && constant.size() <= kMaxChannels && is_real(constant.type()) &&
         largest(constant.doubles()) > kMaxCarriedOffset;
}

Effect effect_of(ops::BinaryFn fn, size_t slot, const Tensor& other, Detail detail) {
  using enum ops::BinaryFn;
  // clang-format off
  switch (fn) {
    case Add: case Sub: case SquaredDifference:
      return detail != Detail::ZeroSign && is_large_offset(other) ? Effect::Reads : Effect::PassesOn;
    case Mul: case Maximum: case Minimum: case Prelu:
      return Effect::PassesOn;
    case Div:
      return slot == 0 ? Effect::PassesOn : Effect::Reads;
    case Pow:
      return slot == 0 && other.size() == 1 && is_real(other.type()) && other.doubles()[0] == 3 ? Effect::PassesOn
                                                                                               : Effect::Reads;
    case Equal: case NotEqual: case Less: case LessEqual: case Greater: case GreaterEqual:
      return by_detail(detail, Effect::Reads, Effect::Hides);
    default:
      return Effect::Reads;
  }
  // clang-format on
}

bool keeps_exact(const Tensor& weights, Detail detail) {
  return detail == Detail::ExactValue && product_input(weights) == AffineInput::ExactProduct;
}

bool may_have_one_term(const Graph& graph, const Node& reduction) {
  const Fact& x = graph.fact(reduction.inputs[0]);
  const Tensor& axes = graph.fact(reduction.inputs[1]).value;
  if (!x.shape || !axes) return true;
  return std::ranges::none_of(axes.ints(), [&](int64_t axis) { return x.dim(axis).is_at_least(2); });
}

Effect effect_of(const ops::FusedLayer& layer, size_t slot, Detail detail) {
  using enum kernels::ElementFn;
  const ops::Sublayer& last = layer.sublayers.back();
  if (slot == layer.slots.x_slot() && last.weights && !keeps_exact(last.weights, detail)) return Effect::Hides;
  const auto is_smooth = [](const kernels::EpilogueStep& step) {
    constexpr std::array kSmooth = {Mul, Clamp, Prelu, HardSwish, Tanh, Sigmoid, Gate, Swish, Gelu, GeluTanh, Elu};
    const auto is_small = [](float offset) { return std::abs(offset) <= kMaxCarriedOffset; };
    if (step.fn == Add || step.fn == Sub) return std::ranges::all_of(step.constants, is_small);
    return std::ranges::count(kSmooth, step.fn) > 0;
  };
  return std::ranges::all_of(last.epilogue, is_smooth) ? Effect::PassesOn : Effect::Reads;
}

Effect effect_of(const Graph& graph, const Node& reader, size_t slot, Detail detail) {
  if (const auto* unary = reader.as<ops::Unary>()) return effect_of(unary->fn, detail);
  if (const auto* binary = reader.as<ops::Binary>()) {
    return effect_of(binary->fn, slot, graph.fact(reader.inputs[1 - slot]).value, detail);
  }
  if (const auto* layer = reader.as<ops::FusedLayer>()) return effect_of(*layer, slot, detail);
  if (const auto* cast = reader.as<ops::Cast>()) {
    if (cast->to == Type::F32 || cast->to == Type::F64) return Effect::PassesOn;
    return by_detail(detail, Effect::Reads, is_integer(cast->to) ? Effect::Hides : Effect::PassesOn);
  }
  if (const auto* reduce = reader.as<ops::Reduce>()) {
    const bool adds = reduce->fn == ops::ReduceFn::Sum || reduce->fn == ops::ReduceFn::Mean;
    const bool hides = detail == Detail::LastBit || (detail == Detail::ZeroSign && !may_have_one_term(graph, reader));
    return adds && hides ? Effect::Hides : Effect::PassesOn;
  }
  const bool multiplies = reader.as<ops::Conv>() || reader.as<ops::MatMul>() || reader.as<ops::ConvTranspose>();
  if (multiplies && slot < 2 && keeps_exact(graph.fact(reader.inputs[1 - slot]).value, detail)) return Effect::PassesOn;
  // Sums round in an order of their own.
  const bool sums = multiplies || reader.as<ops::Einsum>() || reader.as<ops::Softmax>() ||
                    reader.as<ops::LayerNorm>() || reader.as<ops::Attention>() || reader.as<ops::FusedAttention>();
  if (sums || reader.as<ops::ShapeOf>() || reader.as<ops::FillLike>()) return Effect::Hides;
  if (reader.as<ops::ArgExtreme>()) return by_detail(detail, Effect::Reads, Effect::Hides);
  const bool keeps_type = reader.outputs.empty() || reader.outputs[0].fact.type == graph.fact(reader.inputs[slot]).type;
  const bool copies = keeps_type && reader.op->moves(slot, reader.inputs.size());
  return copies || reader.as<ops::Pool>() || reader.as<ops::Resize>() ? Effect::PassesOn : Effect::Reads;
}

bool is_read(const Graph& graph, Outlet value, Detail detail) {
  int followed = 0;
  for (Outlets pending = {value}; !pending.empty();) {
    const Outlet at = pending.back();
    pending.pop_back();
    const auto leaves_unnamed = [&](const NamedOutlet& output) { return output.outlet == at && output.name.empty(); };
    if (graph.output(at).fetches > 0 && std::ranges::any_of(graph.outputs(), leaves_unnamed)) return true;
    for (const NodeId id : graph.output(at).readers) {
      const Node& reader = graph.node(id);
      Effect effect = Effect::Hides;
      for (size_t slot = 0; slot < reader.inputs.size(); ++slot) {
        if (reader.inputs[slot] == at) effect = std::max(effect, effect_of(graph, reader, slot, detail));
      }
      if (effect == Effect::Hides) continue;
      if (effect == Effect::Reads || ++followed > kMaxFollowedReaders) return true;
      for (uint32_t port = 0; port < reader.outputs.size(); ++port) pending.push_back({id, port});
    }
  }
  return false;
}

}  // namespace

bool is_last_bit_read(const Graph& graph, Outlet value) { return is_read(graph, value, Detail::LastBit); }

bool is_exact_value_read(const Graph& graph, Outlet value) { return is_read(graph, value, Detail::ExactValue); }

bool is_zero_sign_read(const Graph& graph, Outlet value) { return is_read(graph, value, Detail::ZeroSign); }

Graph with_unnamed_outputs(Graph body) {
  std::vector<NamedOutlet> outputs = body.outputs();
  for (NamedOutlet& output : outputs) output.name.clear();
  body.set_outputs(std::move(outputs));
  return body;
}

}  // namespace tract
