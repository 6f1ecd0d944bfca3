#include <algorithm>
#include <array>
#include <cmath>

#include "core/cpu/lowering/lowering.h"
#include "core/cpu/lowering/strided_view.h"
#include "core/cpu/ops/element_steps.h"
#include "core/cpu/ops/fused_layer.h"
#include "core/kernels/matmul.h"
#include "core/kernels/tuning.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "core/passes/affine.h"
#include "core/passes/readers.h"

namespace tract {
namespace {

using declutter::Value;
using kernels::ElementFn;
using kernels::EpilogueStep;
using ops::BinaryFn;
using ops::UnaryFn;

bool same_shape(const Fact& a, const Fact& b) { return a.shape && b.shape && same_sizes(*a.shape, *b.shape); }

// The element loop that does all of an op on f32, if there is one.
std::optional<ElementFn> element_fn(const Op& op) {
  kernels::ElementProgram program;
  const std::array operands = {program.input(0), program.input(1)};
  const bool known = ops::add_element_steps(program, op, Facts(2, Fact(Type::F32, Dims())), operands).has_value();
  if (!known || program.steps.size() != 3 || program.steps.back().args[0] != operands[0]) return std::nullopt;
  return program.steps.back().fn;
}

// Follows a layer's result through the ops that alone read it, and takes them into the layer.
class Absorber {
 public:
  Absorber(const Graph& graph, Outlet result, ops::Sublayer& sublayer)
      : end(result), graph_(graph), sublayer_(sublayer), channels_(*graph.fact(result).dim(-1).integer()) {
    for (Outlet at = result; graph.uses(at) == 1 && graph.output(at).fetches == 0 &&
                             sublayer.epilogue.size() < kernels::tuning::kMaxEpilogueSteps;) {
      const Outlet next = {graph.output(at).readers[0], 0};
      const Node& reader = graph.node(next);
      if (is_settled_view(graph, reader) && reader.inputs[0] == at) {
        at = next;
        continue;
      }
      std::vector<Value> taken = fold({graph, at});
      if (taken.empty() && absorb(reader, at)) taken = {{graph, next}};
      if (taken.empty()) break;
      for (const Value y : taken) (sublayer.absorbed += sublayer.absorbed.empty() ? "" : ", ") += y.node().op->name();
      at = end = taken.back();
    }
  }

  /// The last tensor that the layer now stands for.
  Outlet end;
  Outlets operands;

 private:
  bool absorb(const Node& node, Outlet input) {
    if (const auto* unary = node.as<ops::Unary>()) return node.outputs[0].fact.type == Type::F32 && absorb(*unary);
    const auto* binary = node.as<ops::Binary>();
    if (!binary || node.outputs[0].fact.type != Type::F32) return false;
    const bool operand_first = node.inputs[1] == input;
    const Outlet operand = node.inputs[operand_first ? 0 : 1];
    const Fact &x = graph_.fact(input), &other = graph_.fact(operand);
    const bool is_per_channel = other.size() == channels_ && other.dim(-1) == channels_ && x.dim(-1) == channels_;
    const bool keeps_size = same_size(node.outputs[0].fact.size(), x.size());
    if (!other.rank() || (other.rank() > x.rank() && !keeps_size)) return false;
    if (other.value && (other.value.size() == 1 || is_per_channel)) {
      const auto values = other.value.values<float>();
      // Of -0 and 0, a maximum takes its first operand, and a clamp the layer's.
      const bool picks = binary->fn == BinaryFn::Maximum || binary->fn == BinaryFn::Minimum;
      if (picks && operand_first && is_zero_sign_read(graph_, {graph_.output(input).readers[0], 0})) return false;
      return absorb_constant(binary->fn, {values.begin(), values.end()}, operand_first);
    }
    const bool is_whole = same_shape(other, x) || (keeps_size && same_size(other.size(), x.size()));
    return (is_whole || is_per_channel) && absorb_operand(binary->fn, operand, operand_first);
  }

  bool absorb(const ops::Unary& unary) {
    if (unary.fn == UnaryFn::Relu) return clamp(0, INFINITY);
    if (unary.fn == UnaryFn::Relu6) return clamp(0, 6);
    if (unary.fn == UnaryFn::LeakyRelu) return push({ElementFn::Prelu, {unary.alpha}});
    const std::optional<ElementFn> fn = element_fn(unary);
    return fn && push({*fn});
  }

  bool absorb_constant(BinaryFn fn, std::vector<float> values, bool operand_first) {
    if (std::ranges::all_of(values, [&](float value) { return value == values[0]; })) values.resize(1);
    if (values.size() == 1 && !std::isnan(values[0])) {
      if (fn == BinaryFn::Maximum) return clamp(values[0], INFINITY);
      if (fn == BinaryFn::Minimum) return clamp(-INFINITY, values[0]);
    }
    const std::optional<ElementFn> step = element_fn(ops::Binary(fn));
    return step && push({.fn = *step, .constants = std::move(values), .operand_first = operand_first});
  }

  // The scales and offsets that follow `x` and may join the layer's own.
  std::vector<Value> affine_steps_after(Value x) const {
    constexpr size_t kMaxSteps = 6;
    std::vector<Value> steps;
    for (std::optional<Value> y = x.reader(); y && affine_operand(*y) == x && steps.size() < kMaxSteps;
         y = x.reader()) {
      const bool is_scalar = y->is(UnaryFn::Neg) || declutter::with_constant(*y)->constant.fact().size() == 1;
      if (!is_scalar && x.fact().dim(-1) != channels_) break;
      x = steps.emplace_back(*y);
    }
    if (steps.empty() || sublayer_.epilogue.empty()) return steps;
    // (y + other) + bias = (y + bias) + other, but a second bias would pass a sum that may cancel the first.
    const auto adds_operand = [](const EpilogueStep& step) {
      return step.fn == ElementFn::Add && step.constants.empty();
    };
    const bool commutes =
        steps[0].is(BinaryFn::Add) && sublayer_.bias.empty() && std::ranges::all_of(sublayer_.epilogue, adds_operand);
    return commutes ? std::vector{steps[0]} : std::vector<Value>();
  }

  // Takes in as many of those as it can. They are judged together, since a batch norm's mean is small only once scaled.
  std::vector<Value> fold(Value x) {
    if (!sublayer_.weights) return {};
    for (std::vector<Value> steps = affine_steps_after(x); !steps.empty(); steps.pop_back()) {
      std::optional<Affine> whole = merge_affine(folded_, steps, product_input(sublayer_.weights));
      if (!whole) continue;
      folded_ = std::move(*whole);
      sublayer_.scale = per_channel(folded_.scale, 1);
      sublayer_.bias = per_channel(folded_.offset, 0);
      return steps;
    }
    return {};
  }

  std::vector<float> per_channel(const Channels& values, double neutral) const {
    std::vector<float> all(values.begin(), values.end());
    all.resize(are_all(values, neutral) ? 0 : channels_, float(values[0]));
    return all;
  }

  bool absorb_operand(BinaryFn fn, Outlet operand, bool operand_first) {
    // One operand of each kind, or the first layer of a long sum would keep all the other terms waiting in memory.
    const std::optional<ElementFn> step = element_fn(ops::Binary(fn));
    const auto is_alike = [&](const EpilogueStep& other) { return other.fn == step && other.constants.empty(); };
    if (!step || operands.size() == kernels::kMaxOperands || std::ranges::any_of(sublayer_.epilogue, is_alike))
      return false;
    if (fn == BinaryFn::Mul && absorb_gate(operand)) return true;
    operands.push_back(operand);
    return push({.fn = *step, .operand = operands.size() - 1, .operand_first = operand_first});
  }

  // tanh(a) * sigmoid(b) is one step, with one division.
  bool absorb_gate(Outlet operand) {
    const auto* other = graph_.node(operand).as<ops::Unary>();
    if (!other || graph_.uses(operand) != 1 || sublayer_.epilogue.empty()) return false;
    EpilogueStep& last = sublayer_.epilogue.back();
    const bool tanh_first = last.fn == ElementFn::Tanh && other->fn == UnaryFn::Sigmoid;
    if (!tanh_first && !(last.fn == ElementFn::Sigmoid && other->fn == UnaryFn::Tanh)) return false;
    last = {.fn = ElementFn::Gate, .operand = operands.size(), .operand_first = !tanh_first};
    operands.push_back(graph_.node(operand).inputs[0]);
    return true;
  }

  bool clamp(float min, float max) {
    if (sublayer_.epilogue.empty() || sublayer_.epilogue.back().fn != ElementFn::Clamp) push({ElementFn::Clamp});
    EpilogueStep& step = sublayer_.epilogue.back();
    step.min = std::clamp(step.min, min, max);
    step.max = std::clamp(step.max, min, max);
    return true;
  }

  bool push(EpilogueStep step) {
    sublayer_.epilogue.push_back(std::move(step));
    return true;
  }

  const Graph& graph_;
  ops::Sublayer& sublayer_;
  int64_t channels_;
  Affine folded_;
};

// For x = image * factors, with one factor for each image and channel as in squeeze-and-excite: (factors, image).
Outlets split_scaled_input(const Graph& graph, Outlet x) {
  const Node& node = graph.node(x);
  const auto* product = node.as<ops::Binary>();
  if (!product || product->fn != BinaryFn::Mul || graph.uses(x) != 1) return {};
  const Fact& whole = graph.fact(x);
  if (!whole.shape) return {};
  Dims factors(whole.shape->size(), 1);
  factors.front() = whole.dim(0);
  factors.back() = whole.dim(-1);
  for (const size_t slot : {0, 1}) {
    if (same_shape(graph.fact(node.inputs[slot]), Fact(Type::F32, factors)) &&
        same_shape(graph.fact(node.inputs[1 - slot]), whole)) {
      return {node.inputs[slot], node.inputs[1 - slot]};
    }
  }
  return {};
}

bool is_layer(const Node& node) {
  return node.as<ops::Conv>() || node.as<ops::MatMul>() || node.as<ops::Pool>() || node.as<ops::ConvTranspose>();
}

std::optional<Patch> fuse_layer(Match& match) {
  if (!is_layer(match.node) || match.fact(match.output()).dim(-1).integer().value_or(0) == 0) return std::nullopt;
  std::optional<ops::Sublayer> sublayer = ops::Sublayer::of(match.node.op, match.graph.input_facts(match.id));
  if (!sublayer) return match.decline("only f32 with constant weights and an ordinary 1-D or 2-D window is fused");

  const Absorber absorber(match.graph, match.output(), *sublayer);
  const Outlet x = match.input(sublayer->x_slot);
  Outlets data = sublayer->mixes_channels_only(match.fact(x)) ? split_scaled_input(match.graph, x) : Outlets();
  const ops::LayerSlots slots = {absorber.operands.size(), !data.empty()};
  if (data.empty()) data = {x};
  data.insert(data.begin(), absorber.operands.begin(), absorber.operands.end());

  Patch patch(match.graph);
  Outlet y = patch.add(make_op<ops::FusedLayer>(std::vector{std::move(*sublayer)}, slots), std::move(data));
  const Fact& wanted = match.fact(absorber.end);
  if (is_settled(wanted) && wanted.shape != match.fact(match.output()).shape) y = ops::reshape(patch, y, *wanted.shape);
  patch.replace(absorber.end, y);
  return patch;
}

// Only f32 has kernels, so f16 and bf16 are converted around them.
std::optional<Patch> widen_layer(Match& match) {
  const std::optional<Type> type = match.node.outputs.empty() ? std::nullopt : match.fact(match.output()).type;
  if (!is_layer(match.node) || (type != Type::F16 && type != Type::BF16)) return std::nullopt;
  Patch patch(match.graph);
  Outlets inputs = match.node.inputs;
  for (Outlet& input : inputs) {
    const Fact& fact = match.fact(input);
    if (fact.type == type)
      input = fact.value ? patch.constant(fact.value.cast(Type::F32)) : ops::cast(patch, input, Type::F32);
  }
  return match.replace(patch, ops::cast(patch, patch.add(match.node.op, std::move(inputs)), *type));
}

}  // namespace

Pass lower_layers() { return {"lower-layers", {{"widen-layer", widen_layer}, {"fuse-layer", fuse_layer}}}; }

}  // namespace tract
