// TensorFlow's fused recurrent cells, spelt out in core ops so that they are optimised like any others.
#include <algorithm>

#include "core/control/scan.h"
#include "core/ops/array/join.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "tf/graph/importer.h"

namespace tract::tf {
namespace {

using enum ops::BinaryFn;
using enum ops::UnaryFn;
using ops::binary;
using ops::unary;

// concat(x, h) · weights + bias, in equal parts
Outlets gates(Builder& b, Outlet x, Outlet h, Outlet weights, Outlet bias, size_t count) {
  const Outlet product = b.add(make_op<ops::MatMul>(false, false, true), {ops::concat(b, {x, h}, 1), weights});
  const Outlet sum = b.add(make_op<ops::Binary>(Add, ops::Operands::Bias), {product, bias});
  return count == 1 ? Outlets{sum} : b.add_all(make_op<ops::Split>(count), {sum, b.constant(Type::I32, 1)});
}

constexpr size_t kCellState = 1, kOutput = 6;

// (x, cs, h, w, wci, wcf, wco, b) → (i, cs, f, o, ci, co, h)
Outlets lstm_cell(Builder& b, const Import& node, const Outlets& in) {
  const bool is_v2 = node.origin->op == "BlockLSTMV2", has_peepholes = node.attrs.flag("use_peephole", false);
  const float forget_bias = is_v2 ? 0 : node.attrs.real("forget_bias", 1),
              clip = node.attrs.real("cell_clip", is_v2 ? 0 : 3);
  const auto number = [&](double value) { return b.constant(node.attrs.type("T", Type::F32), value); };
  const auto gate = [&](Outlet sum, Outlet state, Outlet peephole) {
    return unary(b, Sigmoid, has_peepholes ? binary(b, Add, sum, binary(b, Mul, state, peephole)) : sum);
  };
  const Outlets sums = gates(b, in[0], in[2], in[3], in[7], 4);
  const Outlet i = gate(sums[0], in[1], in[4]);
  const Outlet f = gate(is_v2 ? sums[1] : binary(b, Add, sums[2], number(forget_bias)), in[1], in[5]);
  const Outlet ci = unary(b, Tanh, sums[is_v2 ? 2 : 1]);
  Outlet cs = binary(b, Add, binary(b, Mul, i, ci), binary(b, Mul, f, in[1]));
  if (clip > 0) cs = binary(b, Maximum, binary(b, Minimum, cs, number(clip)), number(-clip));
  const Outlet o = gate(sums[3], cs, in[6]), co = unary(b, Tanh, cs);
  return {i, cs, f, o, ci, co, binary(b, Mul, o, co)};
}

Graph lstm_step(const Import& node) {
  Graph step;
  Outlets in;
  for (const char* name : {"cs", "h", "x", "w", "wci", "wcf", "wco", "b"}) in.push_back(step.add_input(name, {}));
  std::rotate(in.begin(), in.begin() + 2, in.begin() + 3);
  NodeBuilder builder(step, node.origin);
  const Outlets out = lstm_cell(builder, node, in);
  step.add_output("cs", out[kCellState]);
  step.add_output("h", out[kOutput]);
  for (size_t port = 0; port < out.size(); ++port) step.add_output(fmt::format("frame_{}", port), out[port]);
  step.compact();
  return step;
}

// (length, x, cs, h, w, wci, wcf, wco, b). Frames past the length are zeros.
Outlets import_block_lstm(Import& node) {
  const Outlet x = ops::ensure_rank(node, node.input(1), 3);
  const Outlet length = ops::reshape(node, ops::cast(node, node.input(0), Type::I32), {1});
  const Outlet sizes = ops::concat(node, {length, node.ints({-1, -1})}, 0);
  Outlets inputs = {node.input(2), node.input(3), node.add(make_op<ops::Slice>(), {x, node.ints({0, 0, 0}), sizes})};
  inputs.insert(inputs.end(), node.inputs.begin() + 4, node.inputs.end());
  const Outlets scanned =
      node.add_all(make_op<ops::Scan>(std::make_shared<const Graph>(lstm_step(node)), 2, 1), inputs);

  const OpPtr shape_of = make_op<ops::ShapeOf>(ops::ShapeQuestion::Shape);
  const Outlet frames = ops::slice(node, node.add(shape_of, {x}), 0, 0, 1);
  const Outlet amounts =
      ops::concat(node, {node.ints({0}), binary(node, Sub, frames, length), node.ints({0, 0, 0, 0})}, 0);
  const Outlet paddings = ops::reshape(node, amounts, {3, 2});
  // The padding may depend on a fed length. The result's shape does not, and the Reshape tells the analysis so.
  const Outlet cells = ops::slice(node, node.add(shape_of, {ops::ensure_rank(node, node.input(3), 2)}), 0, 1, 2);
  const Outlet shape = ops::concat(node, {ops::slice(node, node.add(shape_of, {x}), 0, 0, 2), cells}, 0);
  Outlets outputs;
  for (size_t port = 2; port < scanned.size(); ++port) {
    outputs.push_back(
        node.add(make_op<ops::Reshape>(), {node.add(make_op<ops::Pad>(), {scanned[port], paddings}), shape}));
  }
  return outputs;
}

// (x, h, w_ru, w_c, b_ru, b_c) → (r, u, c, h)
Outlets import_gru_cell(Import& node) {
  const Outlet x = node.input(0), h = node.input(1);
  const Outlets sums = gates(node, x, h, node.input(2), node.input(4), 2);
  const Outlet r = unary(node, Sigmoid, sums[0]), u = unary(node, Sigmoid, sums[1]);
  const Outlet c = unary(node, Tanh, gates(node, x, binary(node, Mul, h, r), node.input(3), node.input(5), 1)[0]);
  return {r, u, c, binary(node, Add, binary(node, Mul, u, binary(node, Sub, h, c)), c)};
}

}  // namespace

void register_recurrent(Registry& r) {
  r.add("BlockLSTM", 9, import_block_lstm);
  r.add("BlockLSTMV2", 9, import_block_lstm);
  r.add("LSTMBlockCell", 8, [](Import& node) { return lstm_cell(node, node, node.inputs); });
  r.add("GRUBlockCell", 6, import_gru_cell);
}

}  // namespace tract::tf
