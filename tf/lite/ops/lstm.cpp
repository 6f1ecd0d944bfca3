// The fused LSTMs, spelt out in core ops so that they are optimised and streamed like any others.
#include "tf/lite/ops/lstm.h"

#include <map>

#include "core/control/recurrent.h"
#include "core/ops/build.h"
#include "core/ops/layers.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/normalise.h"
#include "tf/lite/ops/registry.h"
#include "tf/lite/ops/sequences.h"
#include "tf/lite/ops/state.h"

namespace tract::lite {
namespace {

class FloatLstm {
 public:
  FloatLstm(Operator& op, const LstmSlots& slots, const LstmSettings& settings)
      : op_(op),
        slots_(slots),
        settings_(settings),
        gates_(gates_of(op, slots)),
        has_layer_norm_(slots.layer_norm && op.has_input(*slots.layer_norm + LstmSlots::kForget)),
        is_diagonal_(op.stored_rank(slots.recurrent_weights(LstmSlots::kForget)) == 1) {}

  Outlet run(Outlet frames) {
    const int64_t cells = stored_rows(op_, slots_.input_weights(LstmSlots::kForget));
    const int64_t outputs = op_.has_input(slots_.projection()) ? stored_rows(op_, slots_.projection()) : cells;
    ops::Recurrence layer{project(op_, frames, of_all_gates(&LstmSlots::input_weights))};
    if (!has_layer_norm_) layer.frames = ops::per_channel(op_, Add, layer.frames, of_all_gates(&LstmSlots::bias));
    layer.states = {state_matrix(op_, slots_.output_state, outputs), state_matrix(op_, slots_.cell_state, cells)};
    const Outlet recurrent = of_all_gates(&LstmSlots::recurrent_weights);
    layer.weights = {is_diagonal_ ? recurrent : ops::transpose(op_, recurrent, {1, 0})};
    for (const size_t slot : slots_for_steps()) {
      positions_[slot] = layer.weights.size();
      layer.weights.push_back(op_.real_weights(slot));
    }
    const ops::Recurred result = ops::recur(op_, op_.origin(), layer, [&](auto&&... in) { return step(in...); });
    write_variable_tensor(op_, slots_.output_state, result.states[0]);
    write_variable_tensor(op_, slots_.cell_state, result.states[1]);
    return result.sequence;
  }

 private:
  using enum ops::BinaryFn;

  Outlet of_all_gates(size_t (LstmSlots::*slot)(size_t) const) {
    Outlets parts;
    for (const size_t gate : gates_) parts.push_back(op_.real_weights((slots_.*slot)(gate)));
    return ops::concat(op_, parts, 0);
  }

  std::vector<size_t> slots_for_steps() const {
    std::vector<size_t> slots;
    for (const size_t gate : gates_) {
      if (gate != LstmSlots::kCandidate && op_.has_input(slots_.peephole(gate))) slots.push_back(slots_.peephole(gate));
      if (has_layer_norm_) slots.insert(slots.end(), {*slots_.layer_norm + gate, slots_.bias(gate)});
    }
    for (const size_t slot : {slots_.projection(), slots_.projection_bias()}) {
      if (op_.has_input(slot) && op_.has_input(slots_.projection())) slots.push_back(slot);
    }
    return slots;
  }

  Outlets step(Builder& b, Outlet frame, const Outlets& states, const Outlets& weights) const {
    constexpr double kNormEpsilon = 1e-8;
    const auto given = [&](size_t slot) { return weights[positions_.at(slot)]; };
    const Outlet recalled = is_diagonal_
                                ? binary(b, Mul, ops::concat(b, Outlets(gates_.size(), states[0]), 1), weights[0])
                                : b.add(make_op<ops::MatMul>(), {states[0], weights[0]});
    const Outlets sums = ops::split_gates(b, binary(b, Add, frame, recalled), gates_.size());
    const auto gate = [&](size_t which, Outlet cell) {
      Outlet sum = sums[which - gates_[0]];
      if (which != LstmSlots::kCandidate && positions_.contains(slots_.peephole(which)))
        sum = binary(b, Add, sum, binary(b, Mul, cell, given(slots_.peephole(which))));
      if (has_layer_norm_)
        sum = b.add(make_op<ops::LayerNorm>(kNormEpsilon),
                    {sum, given(*slots_.layer_norm + which), given(slots_.bias(which))});
      return which == LstmSlots::kCandidate ? apply_activation(b, sum, settings_.activation)
                                            : ops::unary(b, ops::UnaryFn::Sigmoid, sum);
    };
    const auto clipped = [&](Outlet x, float bound) { return bound > 0 ? clamp(b, x, -bound, bound) : x; };

    const Outlet forget = gate(LstmSlots::kForget, states[1]);
    const Outlet input = gates_[0] == LstmSlots::kInput ? gate(LstmSlots::kInput, states[1])
                                                        : binary(b, Sub, b.constant(Type::F32, 1), forget);
    const Outlet added = binary(b, Mul, input, gate(LstmSlots::kCandidate, states[1]));
    const Outlet cell = clipped(binary(b, Add, binary(b, Mul, forget, states[1]), added), settings_.cell_clip);
    const Outlet shown = gate(LstmSlots::kOutput, cell);
    Outlet output = binary(b, Mul, shown, apply_activation(b, cell, settings_.activation));
    if (!positions_.contains(slots_.projection())) return {output, cell};
    output = project(b, output, given(slots_.projection()));
    if (positions_.contains(slots_.projection_bias()))
      output = ops::per_channel(b, Add, output, given(slots_.projection_bias()));
    return {clipped(output, settings_.projection_clip), cell};
  }

  Operator& op_;
  LstmSlots slots_;
  LstmSettings settings_;
  std::vector<size_t> gates_;
  bool has_layer_norm_, is_diagonal_;
  /// By slot, the place among a step's weights.
  std::map<size_t, size_t> positions_;
};

template <class Options>
auto lstm_layer(Operator& op, const Options& options, const LstmSlots& slots = {}) {
  const LstmSettings settings{options.fused_activation_function(), options.cell_clip(), options.proj_clip()};
  return [&op, settings, slots](Outlet frames) {
    return op.is_quantised(0) ? integer_lstm(op, slots, settings, frames) : FloatLstm(op, slots, settings).run(frames);
  };
}

Outlets import_lstm_step(Operator& op) {
  const auto& options = op.options<fb::LSTMOptions>();
  if (options.kernel_type() != fb::LstmKernel::FULL) fail("tract does not support its kernel_type, BASIC");
  return {run_one_step(op, lstm_layer(op, options))};
}

Outlets import_sequence_lstm(Operator& op) {
  const auto& options = op.options<fb::UnidirectionalSequenceLSTMOptions>();
  return {run_sequence(op, op.input(0), options.time_major(), lstm_layer(op, options))};
}

Outlets import_bidirectional_lstm(Operator& op) {
  const auto& options = op.options<fb::BidirectionalSequenceLSTMOptions>();
  return run_both_ways(op, {options.time_major(), options.merge_outputs(), 39, 41},
                       lstm_layer(op, options, {1, 35, 36, std::nullopt}),
                       lstm_layer(op, options, {18, 37, 38, std::nullopt}));
}

}  // namespace

std::vector<size_t> gates_of(const Operator& op, const LstmSlots& slots) {
  std::vector<size_t> gates = {LstmSlots::kInput, LstmSlots::kForget, LstmSlots::kCandidate, LstmSlots::kOutput};
  if (!op.has_input(slots.input_weights(LstmSlots::kInput))) gates.erase(gates.begin());
  return gates;
}

void register_lstm(Registry& r) {
  r.add("LSTM", import_lstm_step, "no BASIC kernel; in integers, as UNIDIRECTIONAL_SEQUENCE_LSTM");
  r.add("UNIDIRECTIONAL_SEQUENCE_LSTM", import_sequence_lstm,
        "in integers: 8-bit activations, and no peepholes, projection or layer norm");
  r.add("BIDIRECTIONAL_SEQUENCE_LSTM", import_bidirectional_lstm, "no auxiliary weights");
}

}  // namespace tract::lite
