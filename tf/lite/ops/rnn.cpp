// Plain recurrent layers, and SVDF: a filter over the features, and then one over the latest frames.
#include "core/control/recurrent.h"
#include "core/kernels/integer/rescale.h"
#include "core/ops/build.h"
#include "core/ops/define.h"
#include "core/ops/layers.h"
#include "tf/lite/ops/registry.h"
#include "tf/lite/ops/sequences.h"
#include "tf/lite/ops/state.h"

namespace tract::lite {
namespace {

// From `first` on, the inputs are the weights, the recurrent weights, the bias and the state.
auto rnn_layer(Operator& op, fb::Activation activation, size_t first = 1) {
  return [&op, activation, first](Outlet frames) {
    if (op.is_quantised(0)) fail("it has quantised activations, which LiteRT does not run either");
    const Outlet sums = project(op, frames, op.real_weights(first));
    const ops::Recurrence layer{ops::per_channel(op, ops::BinaryFn::Add, sums, op.input(first + 2)),
                                {state_matrix(op, first + 3, stored_rows(op, first))},
                                {op.real_weights(first + 1)}};
    const ops::Recurred result = ops::recur(
        op, op.origin(), layer, [&](Builder& b, Outlet frame, const Outlets& states, const Outlets& weights) {
          const Outlet sum = ops::binary(b, ops::BinaryFn::Add, frame, project(b, states[0], weights[0]));
          return Outlets{apply_activation(b, sum, activation)};
        });
    write_variable_tensor(op, first + 3, result.states[0]);
    return result.sequence;
  };
}

Outlets import_rnn_step(Operator& op) {
  return {run_one_step(op, rnn_layer(op, op.options<fb::RNNOptions>().fused_activation_function()))};
}

Outlets import_sequence_rnn(Operator& op) {
  const auto& options = op.options<fb::SequenceRNNOptions>();
  return {run_sequence(op, op.input(0), options.time_major(), rnn_layer(op, options.fused_activation_function()))};
}

Outlets import_bidirectional_rnn(Operator& op) {
  const auto& options = op.options<fb::BidirectionalSequenceRNNOptions>();
  return run_both_ways(op, {options.time_major(), options.merge_outputs(), 9, 10},
                       rnn_layer(op, options.fused_activation_function()),
                       rnn_layer(op, options.fused_activation_function(), 5));
}

// From sums in i32 to the integers of `to`.
Outlet rescaled(Builder& b, Outlet sums, float sum_scale, const ops::Quantisation& to) {
  const float factor = sum_scale / to.scale();
  const auto rules = [type = to.type](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::I32);
    s.equals(out[0].type, type);
    s.equals(out[0].shape, in[0].shape);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto fixed = kernels::FixedFactor::of(factor);
    const auto [least, greatest] = ops::integer_range(to.type);
    Ints values = in[0].ints();
    for (int64_t& value : values) value = std::clamp(fixed.times(int32_t(value)) + to.zero_point(), least, greatest);
    out[0].assign(values);
  };
  return b.add(ops::define({.name = "RescaleSums",
                            .attributes = {{"factor", factor}, {"type", to.type}, {"zero_point", to.zero_point()}},
                            .rules = rules,
                            .eval = eval}),
               {sums});
}

// Its state is [batch, filters, memory], with the latest frame last. Each output adds up `rank` filters.
Outlets import_svdf(Operator& op) {
  enum Slot : uint8_t { kX, kFeatureWeights, kTimeWeights, kBias, kState };
  const auto& options = op.options<fb::SVDFOptions>();
  const Shape time = op.stored_shape(kTimeWeights);
  if (time.size() != 2 || options.rank() < 1 || time[0] % options.rank() != 0)
    fail("its rank, {}, does not fit its weights {}", options.rank(), to_string(time));
  const bool is_integer = op.is_quantised(kX);
  const auto scale = [&](size_t slot) { return op.operand(slot).quantisation.scale(); };

  const Outlet features =
      is_integer
          ? rescaled(op, integer_projection(op, op.input(kX), op.operand(kX).quantisation, op.input(kFeatureWeights)),
                     scale(kX) * scale(kFeatureWeights), op.operand(kState).quantisation)
          : project(op, op.input(kX), op.real_weights(kFeatureWeights));
  const Outlet kept = ops::slice(op, ops::reshape(op, op.input(kState), {-1, time[0], time[1]}), 2, 1, time[1]);
  const Outlet state = ops::concat(op, {kept, ops::expand_dims(op, features, 2)}, 2);
  write_variable_tensor(op, kState, state);

  const auto wide = [&](Outlet x) { return ops::cast(op, x, Type::I32); };
  if (is_integer && op.operand(kState).quantisation.zero_point() != 0) fail("its state has a zero point");
  const Outlet terms = is_integer ? ops::binary(op, ops::BinaryFn::Mul, wide(state), wide(op.input(kTimeWeights)))
                                  : ops::binary(op, ops::BinaryFn::Mul, state, op.real_weights(kTimeWeights));
  const Outlet by_output = ops::reshape(op, terms, {-1, time[0] / options.rank(), options.rank() * time[1]});
  Outlet sums = ops::reduce(op, ops::ReduceFn::Sum, by_output, {2}, false);
  if (op.has_input(kBias)) sums = ops::per_channel(op, ops::BinaryFn::Add, sums, op.input(kBias));
  // In integers, the activation is left to the output's range.
  return {is_integer ? rescaled(op, sums, scale(kState) * scale(kTimeWeights), op.output_quantisation())
                     : apply_activation(op, sums, options.fused_activation_function())};
}

}  // namespace

void register_rnn(Registry& r) {
  r.add("RNN", import_rnn_step);
  r.add("UNIDIRECTIONAL_SEQUENCE_RNN", import_sequence_rnn);
  r.add("BIDIRECTIONAL_SEQUENCE_RNN", import_bidirectional_rnn, "no auxiliary weights");
  r.add("SVDF", import_svdf);
}

}  // namespace tract::lite
