#include "core/ops/nn/attention.h"

#include <algorithm>
#include <array>

#include "core/graph/axis_map.h"
#include "core/graph/infer.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/normalise.h"

namespace tract::ops {
namespace {

using MaskUse = AttentionMask::Use;

std::string mask_text(const AttentionMask& mask) {
  constexpr std::array kUses = {"add", "subtract", "multiply", "divide", "keep"};
  const std::string use = kUses[size_t(mask.use)];
  const std::string text = mask.use == MaskUse::Keep
                               ? fmt::format("{} or {}", mask.is_causal ? "causal" : use, mask.value)
                           : mask.is_causal ? fmt::format("causal {} {}", use, mask.value)
                                            : use;
  return mask.is_on_weights ? text + " on weights" : text;
}

Dim broadcast_sizes(const Dim& a, const Dim& b) {
  if (always_differ(a, b) && always_differ(a, 1) && always_differ(b, 1))
    fail("its sizes {} and {} do not broadcast: the shapes are incompatible", a.to_string(), b.to_string());
  return broadcast(a, b);
}

// Widens `rows`, the scores' shape without its last axis, by all but the last axis of an operand.
void broadcast_rows(Dims& rows, Dims operand) {
  if (!operand.empty()) operand.pop_back();
  if (operand.size() > rows.size()) rows.insert(rows.begin(), operand.size() - rows.size(), 1);
  for (ptrdiff_t back = -std::ssize(operand); back < 0; ++back)
    rows.end()[back] = broadcast_sizes(rows.end()[back], operand.end()[back]);
}

Outlet size_of_axis(Builder& b, Outlet x, int axis) {
  if (const std::optional<int64_t> size = b.fact(x).dim(axis).integer()) return b.constant(Type::I32, double(*size));
  return size_along(b, x, *b.fact(x).rank() + axis);
}

Outlet positions(Builder& b, Outlet begin, Outlet end) {
  return b.add(make_op<Range>(), {begin, end, b.constant(Type::I32, 1)});
}

// [..., heads, K, D] to [..., heads * groups, K, D].
Outlet repeat_heads(Builder& b, Outlet x, int64_t groups) {
  const Fact fact = b.fact(x);
  const Outlet heads = size_of_axis(b, x, -3), count = b.constant(Type::I32, double(groups));
  const Outlet all = positions(b, b.constant(Type::I32, 0), binary(b, BinaryFn::Mul, heads, count));
  const Outlet axis = b.constant(Type::I32, *fact.rank() - 3);
  return b.add(make_op<Gather>(), {x, binary(b, BinaryFn::FloorDiv, all, count), axis});
}

Outlet visible_keys(Builder& b, Outlet scores) {
  const Outlet queries = size_of_axis(b, scores, -2), keys = size_of_axis(b, scores, -1);
  const Outlet last_visible = expand_dims(b, positions(b, binary(b, BinaryFn::Sub, keys, queries), keys), 1);
  return binary(b, BinaryFn::GreaterEqual, last_visible, positions(b, b.constant(Type::I32, 0), keys));
}

// `operand` is the mask's tensor, or the visible keys if it is causal.
Outlet masked(Builder& b, Outlet scores, const AttentionMask& mask, Outlet operand) {
  const Type type = *b.fact(scores).type;
  const auto choose = [&](Outlet shown) {
    const Outlet condition = mask.is_causal ? operand : cast(b, operand, Type::Bool);
    return b.add(make_op<Select>(), {condition, shown, b.constant(type, mask.value)});
  };
  if (mask.use == MaskUse::Keep) return choose(scores);
  const BinaryFn fn = kMaskFunctions[size_t(mask.use)];
  return binary(b, fn, scores, mask.is_causal ? choose(b.constant(type, mask.neutral_value())) : operand);
}

}  // namespace

Attributes Attention::attributes() const {
  Attributes all = {{"scale", scale}};
  if (groups != 1) all.emplace_back("groups", groups);
  std::vector<std::string> texts;
  for (const AttentionMask& mask : masks) texts.push_back(mask_text(mask));
  if (!texts.empty()) all.emplace_back("masks", texts);
  return all;
}

void Attention::rules(Solver& s, Ports in, Ports out) const {
  const Port query = in[0], key = in[1], value = in[2];
  s.require(out[0].type, is_float, "floats");
  for (size_t i = 0; i < in.size(); ++i) s.equals(in[i].type, out[0].type);
  for (const Port& matrices : {query, key, value}) s.require_rank(matrices, groups == 1 ? 2 : 3);
  s.equals(query.shape[-1], key.shape[-1], "depth");
  for (size_t i = 0; i < in.size(); ++i) {
    if (!in[i]->shape) return;
  }
  Dims rows(query->shape->begin(), query->shape->end() - 1);
  for (Dims shape : {*key->shape, *value->shape}) {
    shape.end()[-2] = 1;
    if (groups != 1) shape.end()[-3] = shape.end()[-3] * groups;
    broadcast_rows(rows, std::move(shape));
  }
  Dim keys = key->dim(-2);
  for (size_t i = kFirstMask; i < in.size(); ++i) {
    broadcast_rows(rows, *in[i]->shape);
    if (in[i]->rank() > 0) keys = broadcast_sizes(keys, in[i]->dim(-1));
  }
  if (always_differ(keys, value->dim(-2)))
    fail("it has {} scores in a row, and {} values", keys.to_string(), value->dim(-2).to_string());
  rows.push_back(value->dim(-1));
  s.equals(out[0].shape, rows);
}

AxisMap Attention::axis_map(size_t input, const Facts& in, const Facts& out) const {
  AxisMap map = broadcast_axes(in[input], out[0]);
  const auto mix = [&](int axis) {
    if (std::ssize(map) >= -axis) map.end()[axis] = kMixed;
  };
  if (input != 2) mix(-1);
  if (input == 1 || input == 2 || std::ranges::any_of(masks, &AttentionMask::is_causal)) mix(-2);
  if (groups != 1) mix(-3);
  return map;
}

Graph Attention::spelt_out(const Facts& in, const std::string& scope) const {
  Graph graph;
  Outlets inputs;
  for (const Fact& fact : in) inputs.push_back(graph.add_input({}, Fact(fact.type, fact.shape)));
  GraphBuilder b(graph);
  b.name = scope + "/scores";
  for (size_t i = 1; groups != 1 && i < kFirstMask; ++i) inputs[i] = repeat_heads(b, inputs[i], groups);
  Outlet scores = b.add(make_op<MatMul>(false, true), {inputs[0], inputs[1]});
  if (scale != 1) scores = binary(b, BinaryFn::Mul, scores, b.constant(*in[0].type, scale));
  size_t next = kFirstMask;
  const auto apply_masks = [&](bool to_weights) {
    for (const AttentionMask& mask : masks) {
      if (mask.is_on_weights == to_weights)
        scores = masked(b, scores, mask, mask.is_causal ? visible_keys(b, scores) : inputs.at(next++));
    }
  };
  apply_masks(false);
  b.name = scope + "/weights";
  scores = b.add(make_op<Softmax>(), {scores});
  apply_masks(true);
  b.name = scope;
  graph.add_output({}, b.add(make_op<MatMul>(false, false), {scores, inputs[2]}));
  graph.compact();
  return graph;
}

void Attention::eval(const Tensors& in, Tensors& out) const {
  Facts facts;
  for (const Tensor& tensor : in) facts.push_back(Fact::like(tensor));
  const Graph graph = spelt_out(facts);
  Tensors values = in;
  for (auto id = NodeId(in.size()); id < graph.size(); ++id) {
    Tensors operands;
    for (const Outlet input : graph.node(id).inputs) {
      Tensor& operand = values[input.node];
      operands.push_back(graph.uses(input) == 1 ? std::move(operand) : operand);
    }
    values.push_back(evaluate(*graph.node(id).op, operands)[0]);
  }
  out[0].assign(values.back());
}

Dim Attention::multiply_adds(const Facts& in, const Facts& out) const {
  if (!out[0].shape) return {};
  return product(std::span(*out[0].shape).first(*out[0].rank() - 1)) * in[2].dim(-2) * (in[1].dim(-1) + in[2].dim(-1));
}

}  // namespace tract::ops
