// The recurrent layers of models that were exported on a GPU, as scans that are optimised like any others.
//
// Their parameters are one vector. It has the matrices of each layer and direction, and then the biases in the same
// order. Each has the gates' matrices for the input, those for the state, and perhaps a projection, with a row for each
// unit of the result; then the gates' biases for the input, and those for the state.
// cuDNN does not document that order. MXNet and JAX, which also hand it one vector, both use it.
#include <algorithm>

#include "core/control/scan.h"
#include "core/model/early_facts.h"
#include "core/ops/array/join.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/select.h"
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

constexpr int64_t kMaxCudnnCells = 256;

struct CudnnSettings {
  enum class Mode { Relu, Tanh, Lstm, Gru };

  explicit CudnnSettings(const Attrs& a)
      : mode(Mode(a.choice("rnn_mode", {"rnn_relu", "rnn_tanh", "lstm", "gru"}, "lstm"))),
        directions(int64_t(a.choice("direction", {"unidirectional", "bidirectional"}, "unidirectional")) + 1),
        projection(a.integer("num_proj", 0)) {
    a.choice("input_mode", {"linear_input"}, "linear_input");
    if (projection < 0 || projection > INT32_MAX || (projection > 0 && mode != Mode::Lstm))
      fail("its attribute 'num_proj' is {}, and only an LSTM has a projection", projection);
  }

  int64_t gates() const { return mode == Mode::Lstm ? 4 : mode == Mode::Gru ? 3 : 1; }
  /// For the input, the state, and the projection.
  int64_t matrix_groups() const { return projection > 0 ? 3 : 2; }

  Mode mode;
  int64_t directions, projection;
};

/// The sizes of the parameters, as scalars that the graph computes.
class CudnnSizes {
 public:
  CudnnSizes(Builder& b, const CudnnSettings& settings, Outlet units, Outlet inputs)
      : units(units),
        state(settings.projection > 0 ? b.constant(Type::I32, double(settings.projection)) : units),
        b_(b),
        settings_(settings),
        inputs_(inputs) {}

  Outlet times(Outlet size, int64_t factor) const {
    return binary(b_, Mul, size, b_.constant(Type::I32, double(factor)));
  }

  /// The rows and columns of the matrices of one layer and direction, with the gates' together or apart.
  std::vector<Outlets> matrices(bool is_first_layer, bool by_gate) const {
    const Outlet rows = by_gate ? units : times(units, settings_.gates());
    std::vector<Outlets> shapes;
    for (const Outlet columns : {is_first_layer ? inputs_ : times(state, settings_.directions), state})
      shapes.insert(shapes.end(), by_gate ? settings_.gates() : 1, {rows, columns});
    if (settings_.projection > 0) shapes.push_back({state, units});
    return shapes;
  }

  /// All the matrices and then all the biases, for `cells` layers times directions.
  Outlets split(Outlet parameters, int64_t cells, bool by_gate) const {
    if (cells < 1 || cells > kMaxCudnnCells || cells % settings_.directions != 0)
      fail("it cannot have {} layers and directions in all", cells);
    std::vector<Outlets> shapes;
    for (int64_t cell = 0; cell < cells; ++cell)
      std::ranges::move(matrices(cell < settings_.directions, by_gate), std::back_inserter(shapes));
    const Outlet bias = by_gate ? units : times(units, settings_.gates());
    shapes.insert(shapes.end(), 2 * cells * (by_gate ? settings_.gates() : 1), {bias});
    Outlets sizes;
    for (const Outlets& shape : shapes) sizes.push_back(shape.size() == 1 ? bias : binary(b_, Mul, shape[0], shape[1]));
    const OpPtr pack = make_op<ops::Pack>(0);
    Outlets parts = b_.add_all(make_op<ops::Split>(shapes.size()),
                               {ops::ensure_rank(b_, parameters, 1), b_.constant(Type::I32, 0), b_.add(pack, sizes)});
    for (size_t i = 0; i < parts.size(); ++i)
      parts[i] = b_.add(make_op<ops::Reshape>(), {parts[i], b_.add(pack, shapes[i])});
    return parts;
  }

  /// The parameters of one layer, in all directions.
  Outlet layer_size(bool is_first_layer) const {
    Outlet total = times(units, 2 * settings_.gates());
    for (const Outlets& shape : matrices(is_first_layer, false))
      total = binary(b_, Add, total, binary(b_, Mul, shape[0], shape[1]));
    return times(total, settings_.directions);
  }

  const Outlet units, state;

 private:
  Builder& b_;
  const CudnnSettings& settings_;
  Outlet inputs_;
};

// (h, c if it is an LSTM, the input's share of the gates, the state's matrix, a GRU's bias for that or a projection)
// → the next h and c, and the same as frames
Graph cudnn_step(const Import& node, const CudnnSettings& settings) {
  using Mode = CudnnSettings::Mode;
  Graph step;
  NodeBuilder b(step, node.origin);
  const bool is_lstm = settings.mode == Mode::Lstm;
  Outlets state = {step.add_input("h", {})};
  if (is_lstm) state.push_back(step.add_input("c", {}));
  const Outlet frame = step.add_input("frame", {}), weights = step.add_input("weights", {});
  const OpPtr product = make_op<ops::MatMul>(false, false, true);
  const auto gates = [&](Outlet sums) {
    return b.add_all(make_op<ops::Split>(settings.gates()), {sums, b.constant(Type::I32, 1)});
  };
  const auto gated = [&](Outlet gate, Outlet x) { return binary(b, Mul, unary(b, Sigmoid, gate), x); };
  const Outlet recurrent = b.add(product, {state[0], weights});
  if (is_lstm) {
    const Outlets sums = gates(binary(b, Add, frame, recurrent));
    const Outlet kept = gated(sums[1], state[1]);
    state[1] = binary(b, Add, kept, gated(sums[0], unary(b, Tanh, sums[2])));
    state[0] = gated(sums[3], unary(b, Tanh, state[1]));
    if (settings.projection > 0) state[0] = b.add(product, {state[0], step.add_input("projection", {})});
  } else if (settings.mode == Mode::Gru) {
    const Outlets x = gates(frame), h = gates(binary(b, Add, recurrent, step.add_input("bias", {})));
    const Outlet fresh = unary(b, Tanh, binary(b, Add, x[2], gated(binary(b, Add, x[0], h[0]), h[2])));
    const Outlet change = binary(b, Sub, state[0], fresh);
    state[0] = binary(b, Add, fresh, gated(binary(b, Add, x[1], h[1]), change));
  } else {
    state[0] = unary(b, settings.mode == Mode::Relu ? Relu : Tanh, binary(b, Add, frame, recurrent));
  }
  for (const char* suffix : {"", "_frame"}) {
    for (size_t i = 0; i < state.size(); ++i) step.add_output(fmt::format("{}{}", "hc"[i], suffix), state[i]);
  }
  step.compact();
  return step;
}

/// (x [time, batch, features], h, c, parameters, perhaps lengths) → (y, h, c). The states have a row for each layer and
/// direction. Without `time_major`, the batch comes first in all of those.
class CudnnLayers {
 public:
  explicit CudnnLayers(Import& node)
      : node_(node),
        settings_(node.attrs),
        is_time_major_(node.attrs.flag("time_major", true)),
        step_(std::make_shared<const Graph>(cudnn_step(node, settings_))) {}

  Outlets import() && {
    const size_t states = settings_.mode == CudnnSettings::Mode::Lstm ? 2 : 1;
    const int state_axis = is_time_major_ ? 0 : 1;
    Outlet x = swapped(ops::ensure_rank(node_, node_.input(0), 3));
    const int64_t cells = count_cells(state_axis);
    if (cells > settings_.directions && node_.attrs.flag("is_training", true) && node_.attrs.real("dropout", 0) != 0)
      fail("its attribute 'dropout' is in force between its layers; export the model for inference");
    if (node_.inputs.size() > 4 && !takes_every_frame()) lengths_ = ops::ensure_rank(node_, node_.input(4), 1);

    const Outlet units = ops::size_along(node_, node_.input(states), 2);
    const Outlets parameters =
        CudnnSizes(node_, settings_, units, ops::size_along(node_, x, 2)).split(node_.input(3), cells, false);
    const bool is_relaid = !is_time_major_ && cells > 1;
    const int axis = is_relaid ? 0 : state_axis;
    std::vector<Outlets> rows;
    for (size_t i = 0; i < states; ++i) {
      const Outlet given = ops::ensure_rank(node_, node_.input(1 + i), 3);
      rows.push_back(node_.add_all(make_op<ops::Unpack>(axis, cells), {is_relaid ? relaid(given) : given}));
    }
    const int64_t groups = settings_.matrix_groups();
    for (int64_t cell = 0; cell < cells;) {
      Outlets sequences;
      for (int64_t direction = 0; direction < settings_.directions; ++direction, ++cell) {
        Outlets state;
        for (const Outlets& all : rows) state.push_back(all[cell]);
        const Outlet y =
            run(direction ? reversed(x) : x, state, &parameters[cell * groups], &parameters[cells * groups + 2 * cell]);
        sequences.push_back(direction ? reversed(y) : y);
        for (size_t i = 0; i < states; ++i) rows[i][cell] = state[i];
      }
      x = sequences.size() == 1 ? sequences[0] : ops::concat(node_, sequences, 2);
    }

    const Type type = node_.attrs.type("T");
    Outlets outputs = {swapped(masked(x, type))};
    for (const Outlets& all : rows) {
      const Outlet last = node_.add(make_op<ops::Pack>(axis), all);
      outputs.push_back(is_relaid ? relaid(last) : last);
    }
    if (states == 1) outputs.push_back(node_.constant(type, 0));
    outputs.push_back(node_.constant(Tensor(type, {0})));  // reserved for training
    if (node_.origin->op != "CudnnRNN") outputs.push_back(node_.constant(Tensor(Type::I8, {0})));
    return outputs;
  }

 private:
  Outlet swapped(Outlet x) const { return is_time_major_ ? x : ops::transpose(node_, x, {1, 0, 2}); }

  // TensorFlow swaps the sizes of a state that has the batch first, but hands its memory to cuDNN as it is.
  Outlet relaid(Outlet state) const {
    Outlets sizes;
    for (const int axis : {1, 0, 2}) sizes.push_back(ops::size_along(node_, state, axis));
    return node_.add(make_op<ops::Reshape>(), {state, node_.add(make_op<ops::Pack>(0), sizes)});
  }

  int64_t count_cells(int axis) const {
    const Node& maker = node_.producer(node_.input(1));
    // In a function, nothing is known yet of what this expands.
    if (maker.as<ops::ExpandDims>() && node_.fact(maker.inputs[1]).integer() == axis) return 1;
    const std::optional<int64_t> cells = facts_so_far(node_, {node_.input(1)})[0].dim(axis).integer();
    if (!cells) fail("the file does not fix the shape of its initial state, which tells its number of layers");
    return *cells;
  }

  // Keras passes the full length for each sequence when it has no mask.
  bool takes_every_frame() const {
    const Node& maker = node_.producer(node_.input(4));
    const Outlet lengths = maker.as<ops::Fill>() ? maker.inputs[1] : node_.input(4);
    const Facts facts = facts_so_far(node_, {node_.input(0), lengths});
    const std::optional<Dims> all = facts[1].dims();
    const Dim frames = facts[0].dim(is_time_major_ ? 0 : 1);
    return all && std::ranges::all_of(*all, [&](const Dim& length) { return same_size(length, frames); });
  }

  Outlet reversed(Outlet x) const {
    if (lengths_) return node_.add(ops::reverse_sequences(0, 1), {x, *lengths_});
    return node_.add(make_op<ops::Reverse>(), {x, node_.ints({0})});
  }

  Outlet positions(Outlet x, int axis) const {
    const Outlet count = ops::size_along(node_, x, axis);
    return node_.add(make_op<ops::Range>(), {node_.constant(Type::I32, 0), count, node_.constant(Type::I32, 1)});
  }

  // Frames past a sequence's length are zeros.
  Outlet masked(Outlet y, Type type) const {
    if (!lengths_) return y;
    const Outlet times = ops::reshape(node_, positions(y, 0), {-1, 1, 1});
    const Outlet is_inside = binary(node_, Less, times, ops::expand_dims(node_, *lengths_, 1));
    return node_.add(make_op<ops::Select>(), {is_inside, y, node_.constant(type, 0)});
  }

  // One layer in one direction. The scan runs on past a sequence's end, since no earlier frame depends on that.
  Outlet run(Outlet x, Outlets& state, const Outlet* matrices, const Outlet* biases) const {
    const bool is_gru = settings_.mode == CudnnSettings::Mode::Gru;
    const auto by_columns = [&](size_t i) { return ops::transpose(node_, matrices[i], {1, 0}); };
    const Outlet product = node_.add(make_op<ops::MatMul>(), {x, by_columns(0)});
    Outlets inputs = state;
    inputs.push_back(binary(node_, Add, product, is_gru ? biases[0] : binary(node_, Add, biases[0], biases[1])));
    inputs.push_back(by_columns(1));
    if (is_gru) inputs.push_back(biases[1]);
    if (settings_.projection > 0) inputs.push_back(by_columns(2));
    const Outlets results = node_.add_all(make_op<ops::Scan>(step_, state.size(), 1), inputs);
    for (size_t i = 0; i < state.size(); ++i)
      state[i] = lengths_ ? at_lengths(state[i], results[state.size() + i]) : results[i];
    return results[state.size()];
  }

  Outlet at_lengths(Outlet initial, Outlet frames) const {
    const Outlet all = ops::concat(node_, {ops::expand_dims(node_, initial, 0), frames}, 0);
    const Outlet places = node_.add(make_op<ops::Pack>(1), {*lengths_, positions(initial, 0)});
    return node_.add(ops::gather_nd(), {all, places});
  }

  Import& node_;
  const CudnnSettings settings_;
  const bool is_time_major_;
  const std::shared_ptr<const Graph> step_;
  std::optional<Outlet> lengths_;
};

// These three take (layers, units, input size) first.

Outlets import_cudnn_packing(Import& node) {
  node.input(3);
  Outlets parts;
  for (size_t i = 3; i < node.inputs.size(); ++i) parts.push_back(ops::reshape(node, node.input(i), {-1}));
  return {ops::concat(node, parts, 0)};
}

Outlets import_cudnn_unpacking(Import& node) {
  const CudnnSettings settings(node.attrs);
  const auto biases = int64_t(node.attrs.count(node.attrs.has("num_params") ? "num_params" : "num_params_biases"));
  return CudnnSizes(node, settings, node.input(1), node.input(2))
      .split(node.input(3), biases / (2 * settings.gates()), true);
}

Outlets import_cudnn_size(Import& node) {
  const CudnnSettings settings(node.attrs);
  const CudnnSizes sizes(node, settings, node.input(1), node.input(2));
  const Outlet deeper = binary(node, Sub, node.input(0), node.constant(Type::I32, 1));
  const Outlet first = sizes.layer_size(true);
  const Outlet total = binary(node, Add, first, binary(node, Mul, deeper, sizes.layer_size(false)));
  return {ops::reshape(node, ops::cast(node, total, node.attrs.type("S")), {1})};
}

}  // namespace

void register_cudnn(Registry& r) {
  for (const auto& [op, inputs] : {std::pair{"CudnnRNN", 4}, {"CudnnRNNV2", 4}, {"CudnnRNNV3", 5}}) {
    Registry::Entry& entry = r.add(op, inputs, [](Import& node) { return CudnnLayers(node).import(); });
    entry.results = 3;
    entry.limits = "`linear_input`, no dropout, and the gates in CUDA's order, not ROCm's";
  }
  for (const char* op : {"CudnnRNNCanonicalToParams", "CudnnRNNCanonicalToParamsV2"})
    r.add(op, Registry::kAnyInputs, import_cudnn_packing);
  for (const char* op : {"CudnnRNNParamsToCanonical", "CudnnRNNParamsToCanonicalV2"})
    r.add(op, 4, import_cudnn_unpacking);
  r.add("CudnnRNNParamsSize", 3, import_cudnn_size);
}

}  // namespace tract::tf
