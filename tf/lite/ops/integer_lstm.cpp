// The LSTM of fully quantised models. Its products are ordinary integer ones, and one op does the rest of a step.
#include <array>
#include <cmath>

#include "core/control/recurrent.h"
#include "core/kernels/integer/rescale.h"
#include "core/ops/build.h"
#include "core/ops/define.h"
#include "core/ops/layers.h"
#include "core/ops/math/matmul.h"
#include "tf/lite/file/tensors.h"
#include "tf/lite/ops/lstm.h"
#include "tf/lite/ops/sequences.h"
#include "tf/lite/ops/short_activations.h"
#include "tf/lite/ops/state.h"

namespace tract::lite {
namespace {

using kernels::FixedFactor;

// The sums that enter the gates' activations have 3 integer bits and 12 of fraction.
constexpr int kGateIntegerBits = 3;
constexpr float kGateScale = 1.0F / (1 << 12);

struct IntegerCell {
  /// For each gate that has weights, from its sums to the gate's scale.
  std::vector<float> input_factors, recurrent_factors;
  float output_factor;
  int32_t output_zero_point;
  int cell_integer_bits;
  int32_t least_cell, greatest_cell;
};

int32_t to_short(int64_t x) { return int32_t(std::clamp<int64_t>(x, INT16_MIN, INT16_MAX)); }

// (sums of the frame, sums of the last output, cell state) -> (output, cell state)
void advance_cell(const IntegerCell& cell, const Tensors& in, Tensors& out) {
  const size_t gates = cell.input_factors.size(), missing = LstmSlots::kGates - gates, units = in[2].dim(1);
  std::array<FixedFactor, LstmSlots::kGates> of_input, of_output;
  for (size_t gate = 0; gate < gates; ++gate) {
    of_input[gate] = FixedFactor::of(cell.input_factors[gate]);
    of_output[gate] = FixedFactor::of(cell.recurrent_factors[gate]);
  }
  const FixedFactor to_output = FixedFactor::of(cell.output_factor);
  const auto given = in[0].values<int32_t>(), recalled = in[1].values<int32_t>();
  const auto old_state = in[2].values<int16_t>();
  const auto output = out[0].mutable_values<int8_t>();
  const auto state = out[1].mutable_values<int16_t>();
  for (size_t i = 0; i < state.size(); ++i) {
    const auto sum = [&](size_t gate) {
      const size_t at = (i / units * gates + gate - missing) * units + i % units;
      return to_short(int64_t{to_short(of_input[gate - missing].times(given[at]))} +
                      of_output[gate - missing].times(recalled[at]));
    };
    const int32_t forget = short_sigmoid(sum(LstmSlots::kForget), kGateIntegerBits);
    const int32_t input = missing > 0 ? INT16_MAX - forget : short_sigmoid(sum(LstmSlots::kInput), kGateIntegerBits);
    const int32_t added = input * short_tanh(sum(LstmSlots::kCandidate), kGateIntegerBits);
    const int32_t next = std::clamp(kernels::shift_rounding(forget * old_state[i], 15) +
                                        kernels::shift_rounding(added, 15 + cell.cell_integer_bits),
                                    cell.least_cell, cell.greatest_cell);
    const int32_t shown =
        short_sigmoid(sum(LstmSlots::kOutput), kGateIntegerBits) * short_tanh(next, cell.cell_integer_bits);
    state[i] = int16_t(next);
    output[i] =
        int8_t(std::clamp<int64_t>(int64_t{to_output.times(shown)} + cell.output_zero_point, INT8_MIN, INT8_MAX));
  }
}

OpPtr cell_op(const IntegerCell& cell) {
  const auto rules = [gates = std::ssize(cell.input_factors)](Solver& s, Ports in, Ports out) {
    ops::expect(s, in[2], Type::I16, {Dim(), Dim()});
    const Dim batch = in[2]->dim(0), units = in[2]->dim(1);
    for (const size_t sums : {0, 1}) ops::expect(s, in[sums], Type::I32, {batch, units * gates});
    ops::expect(s, out[0], Type::I8, {batch, units});
    s.alike(out[1], in[2]);
  };
  return ops::define({.name = "IntegerLstmCell",
                      .attributes = {{"input_factors", cell.input_factors},
                                     {"recurrent_factors", cell.recurrent_factors},
                                     {"output_factor", cell.output_factor},
                                     {"zero_point", cell.output_zero_point},
                                     {"cell_integer_bits", cell.cell_integer_bits},
                                     {"cell_range", Ints{cell.least_cell, cell.greatest_cell}}},
                      .outputs = 2,
                      .rules = rules,
                      .eval = [=](const Tensors& in, Tensors& out) { advance_cell(cell, in, out); }});
}

void require_plain_form(const Operator& op, const LstmSlots& slots, const LstmSettings& settings) {
  const auto refuse_if = [](bool holds, const char* what) {
    if (holds) fail("tract does not support {} in an integer LSTM", what);
  };
  refuse_if(op.input_type(0) != Type::I8 || op.input_type(slots.cell_state) != Type::I16, "these types");
  refuse_if(length_of(op.stored.intermediates()) != 5, "other than 5 intermediates");
  refuse_if(op.has_input(slots.peephole(LstmSlots::kForget)), "peepholes");
  refuse_if(op.has_input(slots.projection()), "a projection");
  refuse_if(slots.layer_norm && op.has_input(*slots.layer_norm + LstmSlots::kForget), "layer norm");
  refuse_if(settings.activation != fb::Activation::TANH, "an activation other than TANH");
}

IntegerCell cell_of(const Operator& op, const LstmSlots& slots, const LstmSettings& settings) {
  const auto scale = [&](size_t slot) {
    if (!op.operand(slot).quantisation.is_per_tensor()) fail("its input {} has a scale for each channel", slot);
    return op.operand(slot).quantisation.scale();
  };
  IntegerCell cell{};
  for (const size_t gate : gates_of(op, slots)) {
    cell.input_factors.push_back(scale(slots.input_weights(gate)) * scale(0) / kGateScale);
    cell.recurrent_factors.push_back(scale(slots.recurrent_weights(gate)) * scale(slots.output_state) / kGateScale);
  }
  const auto hidden = quantisation_of(tensor_at(op.subgraph.stored, op.stored.intermediates()->Get(4)));
  if (!hidden) fail("its last intermediate has no scale");
  cell.output_factor = float(std::ldexp(1.0, -30) / hidden->scale());
  cell.output_zero_point = int32_t(hidden->zero_point());

  const double cell_bits = 15 + std::log2(scale(slots.cell_state));
  cell.cell_integer_bits = int(std::lround(cell_bits));
  if (std::abs(cell_bits - cell.cell_integer_bits) > 1e-3 || cell.cell_integer_bits < 0 || cell.cell_integer_bits > 6)
    fail("the scale of its cell state is not a power of two from 2^-15 to 2^-9");
  const auto clip =
      settings.cell_clip > 0 ? int32_t(std::min(settings.cell_clip / scale(slots.cell_state), 32767.0F)) : 0;
  cell.least_cell = clip > 0 ? -clip : INT16_MIN;
  cell.greatest_cell = clip > 0 ? clip : INT16_MAX;
  return cell;
}

}  // namespace

Outlet integer_lstm(Operator& op, const LstmSlots& slots, const LstmSettings& settings, Outlet frames) {
  require_plain_form(op, slots, settings);
  const OpPtr cell = cell_op(cell_of(op, slots, settings));
  const auto of_all_gates = [&](size_t (LstmSlots::*slot)(size_t) const) {
    Outlets parts;
    for (const size_t gate : gates_of(op, slots)) parts.push_back(op.input((slots.*slot)(gate)));
    return ops::concat(op, parts, 0);
  };
  const int64_t units = stored_rows(op, slots.input_weights(LstmSlots::kForget));
  const Outlet sums =
      integer_projection(op, frames, op.operand(0).quantisation, of_all_gates(&LstmSlots::input_weights));
  const ops::Recurrence layer{ops::per_channel(op, ops::BinaryFn::Add, sums, of_all_gates(&LstmSlots::bias)),
                              {state_matrix(op, slots.output_state, units), state_matrix(op, slots.cell_state, units)},
                              {of_all_gates(&LstmSlots::recurrent_weights)}};
  const ops::Quantisation of_output = op.operand(slots.output_state).quantisation;
  const ops::Recurred result =
      ops::recur(op, op.origin(), layer, [&](Builder& b, Outlet frame, const Outlets& states, const Outlets& weights) {
        return b.add_all(cell, {frame, integer_projection(b, states[0], of_output, weights[0]), states[1]});
      });
  write_variable_tensor(op, slots.output_state, result.states[0]);
  write_variable_tensor(op, slots.cell_state, result.states[1]);
  return result.sequence;
}

}  // namespace tract::lite
