#include "tf/keras/layers/cells.h"

#include "core/ops/layers.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;

Outlet times(Builder& b, Outlet x, Outlet matrix) { return b.add(make_op<ops::MatMul>(), {x, matrix}); }

struct CellWeights {
  Outlet input, recurrent;
  /// One, or for a GRU that resets after its product two: the input's and the recurrent one.
  Outlets biases;
};

// cuDNN has each gate's matrix transposed, and always two biases.
CellWeights from_cudnn(LayerCall& call, size_t gates, int64_t units) {
  Outlets input = ops::split_gates(call, call.weight(), gates),
          recurrent = ops::split_gates(call, call.weight(), gates);
  for (Outlet& gate : input) gate = ops::transpose(call, ops::reshape(call, gate, {units, -1}), {1, 0});
  for (Outlet& gate : recurrent) gate = ops::transpose(call, gate, {1, 0});
  return {ops::concat(call, input, 1), ops::concat(call, recurrent, 1), ops::split_gates(call, call.weight(), 2)};
}

CellWeights read_weights(LayerCall& call, size_t gates, int64_t units, bool has_two_biases) {
  if (call.layer.class_name.starts_with("CuDNN")) return from_cudnn(call, gates, units);
  CellWeights weights = {call.weight(), call.weight()};
  if (!call.option("use_bias").flag(true)) return weights;
  const Outlet bias = call.weight();
  weights.biases = has_two_biases ? ops::split_gates(call, ops::reshape(call, bias, {-1}), 2) : Outlets{bias};
  return weights;
}

// Through the convolution, with time and batch as one axis.
Outlet convolve_frames(LayerCall& call, Outlet x, Outlet filter) {
  const Outlet outer = sizes_of(call, x, 0, 2);
  const Outlet images =
      reshape_to(call, x, {ops::reduce(call, ops::ReduceFn::Prod, outer, {0}, true), sizes_of(call, x, 2)});
  const Outlet y = call.add(make_op<ops::Conv>(window_of(call, call.per_axis("kernel_size"))), {images, filter});
  return reshape_to(call, y, {outer, sizes_of(call, y, 1)});
}

Cell lstm_cell(LayerCall& call, Outlet x) {
  const bool is_conv = call.layer.class_name.starts_with("Conv");
  const int64_t units = call.option(is_conv ? "filters" : "units").integer();
  const CellWeights weights = read_weights(call, 4, units, false);
  Outlet frames = is_conv ? convolve_frames(call, x, weights.input) : times(call, x, weights.input);
  for (const Outlet bias : weights.biases) frames = ops::per_channel(call, Add, frames, bias);
  ops::Window same = ops::Window::plain(is_conv ? call.spatial_rank() : 1);
  same.same = true;
  const OpPtr product = is_conv ? OpPtr(make_op<ops::Conv>(same)) : OpPtr(make_op<ops::MatMul>(false, false, true));
  const ops::Activation gate = activation_option(call, "recurrent_activation", "sigmoid");
  const ops::Activation signal = activation_option(call, "activation", "tanh");
  return {
      frames, units, 2, {weights.recurrent}, [=](Builder& b, Outlet frame, const Outlets& states, const Outlets& own) {
        const Outlets sums = ops::split_gates(b, ops::binary(b, Add, frame, b.add(product, {states[0], own[0]})), 4);
        return ops::lstm_update(b, {sums[0], sums[1], sums[2], sums[3]}, states[1], gate, signal);
      }};
}

Cell gru_cell(LayerCall& call, Outlet x) {
  const int64_t units = call.option("units").integer();
  const bool resets_after = call.option("reset_after").flag() || call.layer.class_name == "CuDNNGRU";
  const CellWeights weights = read_weights(call, 3, units, resets_after);
  Cell cell = {times(call, x, weights.input), units, 1, {weights.recurrent}};
  if (!weights.biases.empty()) cell.frames = ops::per_channel(call, Add, cell.frames, weights.biases[0]);
  if (weights.biases.size() == 2) cell.weights.push_back(weights.biases[1]);
  const ops::Activation gate = activation_option(call, "recurrent_activation", "sigmoid");
  const ops::Activation signal = activation_option(call, "activation", "tanh");
  cell.step = [=](Builder& b, Outlet frame, const Outlets& states, const Outlets& own) {
    const ops::GruWeights gru = {own[0], own.size() == 2 ? std::optional(own[1]) : std::nullopt, resets_after};
    return Outlets{ops::gru_update(b, frame, states[0], gru, gate, signal)};
  };
  return cell;
}

Cell simple_cell(LayerCall& call, Outlet x) {
  const int64_t units = call.option("units").integer();
  const CellWeights weights = read_weights(call, 1, units, false);
  Outlet frames = times(call, x, weights.input);
  for (const Outlet bias : weights.biases) frames = ops::per_channel(call, Add, frames, bias);
  const ops::Activation signal = activation_option(call, "activation", "tanh");
  return {
      frames, units, 1, {weights.recurrent}, [=](Builder& b, Outlet frame, const Outlets& states, const Outlets& own) {
        return Outlets{signal(b, ops::binary(b, Add, frame, times(b, states[0], own[0])))};
      }};
}

}  // namespace

Cell read_cell(LayerCall& call, Outlet x) {
  call.ignore({"unit_forget_bias", "implementation", "use_cudnn"});
  std::string_view kind = call.layer.class_name;
  if (kind.ends_with("Cell")) kind.remove_suffix(4);
  if (kind.starts_with("CuDNN")) kind.remove_prefix(5);
  if (kind == "LSTM" || kind == "ConvLSTM1D" || kind == "ConvLSTM2D" || kind == "ConvLSTM3D") return lstm_cell(call, x);
  if (kind == "GRU") return gru_cell(call, x);
  if (kind == "SimpleRNN") return simple_cell(call, x);
  fail("its cell '{}' is a custom one, whose Python code is not in the file", call.layer.stored_class);
}

}  // namespace tract::keras
