#include "core/control/recurrent.h"

#include "core/control/scan.h"
#include "core/ops/array/join.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/build.h"
#include "core/ops/layers.h"
#include "core/ops/math/matmul.h"

namespace tract::ops {
namespace {

class StepBuilder : public Builder {
 public:
  StepBuilder(Graph& graph, std::shared_ptr<const Origin> origin) : graph_(graph), origin_(std::move(origin)) {}

  Outlets add_all(OpPtr op, Outlets inputs) override {
    const NodeId id = graph_.add_node(origin_->name, std::move(op), std::move(inputs), {origin_});
    Outlets outlets(graph_.node(id).outputs.size());
    for (uint32_t port = 0; port < outlets.size(); ++port) outlets[port] = {id, port};
    return outlets;
  }
  const Fact& fact(Outlet outlet) const override { return graph_.fact(outlet); }

  Outlets inputs(std::string_view kind, size_t count) {
    Outlets sources;
    for (size_t i = 0; i < count; ++i) sources.push_back(graph_.add_input(fmt::format("{}_{}", kind, i), {}));
    return sources;
  }

 private:
  Graph& graph_;
  std::shared_ptr<const Origin> origin_;
};

Outlet times_matrix(Builder& b, Outlet rows, Outlet matrix) {
  return b.add(make_op<MatMul>(false, false, true), {rows, matrix});
}

}  // namespace

Recurred recur(Builder& b, const std::shared_ptr<const Origin>& origin, const Recurrence& layer, RecurrentStep step) {
  Graph body;
  StepBuilder inner(body, origin);
  const size_t carried = layer.states.size(), scanned = layer.mask ? 2 : 1;
  const Outlets states = inner.inputs("state", carried), frames = inner.inputs("frame", scanned);
  Outlets next = step(inner, frames[0], states, inner.inputs("weights", layer.weights.size()));
  for (size_t i = 0; i < carried; ++i) {
    if (layer.mask) next[i] = inner.add(make_op<Select>(), {frames[1], next[i], states[i]});
    body.add_output(fmt::format("state_{}", i), next[i]);
  }
  body.add_output("frame", next[0]);
  body.compact();

  Outlets inputs = layer.states;
  inputs.push_back(layer.frames);
  if (layer.mask) inputs.push_back(*layer.mask);
  inputs.insert(inputs.end(), layer.weights.begin(), layer.weights.end());
  const Outlets results =
      b.add_all(make_op<Scan>(std::make_shared<const Graph>(std::move(body)), carried, scanned), inputs);
  return {results.back(), {results.begin(), results.end() - 1}};
}

Outlet reverse(Builder& b, Outlet x, int64_t axis) { return b.add(make_op<Reverse>(), {x, b.ints({axis})}); }

Outlets split_gates(Builder& b, Outlet x, size_t count) {
  return b.add_all(make_op<Split>(count), {x, b.constant(Type::I32, -1)});
}

Outlets lstm_update(Builder& b, const LstmGates& sums, Outlet c, const Activation& gate, const Activation& signal) {
  const Outlet kept = binary(b, BinaryFn::Mul, gate(b, sums.forget), c);
  const Outlet opening = gate(b, sums.input);
  const Outlet next = binary(b, BinaryFn::Add, kept, binary(b, BinaryFn::Mul, opening, signal(b, sums.candidate)));
  const Outlet shown = gate(b, sums.output);
  return {binary(b, BinaryFn::Mul, shown, signal(b, next)), next};
}

Outlet gru_update(Builder& b, Outlet frame, Outlet h, const GruWeights& weights, const Activation& gate,
                  const Activation& signal) {
  using enum BinaryFn;
  const Outlets given = split_gates(b, frame, 3);
  Outlets own, matrices;
  if (weights.resets_after) {
    const Outlet product = times_matrix(b, h, weights.recurrent);
    own = split_gates(b, weights.recurrent_bias ? per_channel(b, Add, product, *weights.recurrent_bias) : product, 3);
  } else {
    matrices = split_gates(b, weights.recurrent, 3);
    own = {times_matrix(b, h, matrices[0]), times_matrix(b, h, matrices[1])};
  }
  const Outlet update = gate(b, binary(b, Add, given[0], own[0])), reset = gate(b, binary(b, Add, given[1], own[1]));
  const Outlet recalled =
      weights.resets_after ? binary(b, Mul, reset, own[2]) : times_matrix(b, binary(b, Mul, reset, h), matrices[2]);
  const Outlet candidate = signal(b, binary(b, Add, given[2], recalled));
  // Not candidate + update * (h - candidate), which would lose a small h beside a large candidate.
  const Outlet rest = binary(b, Sub, b.add(make_op<FillLike>(true), {update}), update);
  const Outlet kept = binary(b, Mul, update, h);
  return binary(b, Add, kept, binary(b, Mul, rest, candidate));
}

}  // namespace tract::ops
