// Recurrent layers: their states, masks and directions. The cells are in cells.cpp.
#include "core/ops/array/repeat.h"
#include "core/ops/state/variable.h"
#include "tf/keras/layers/cells.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

using enum ops::BinaryFn;

/// What a recurrent layer is called with.
struct Sequence {
  explicit Sequence(LayerCall& call) {
    const Values given = call.first_argument();
    x = given[0];
    // Keras 2 lists the states behind the input.
    for (const Value& state : std::span(given).subspan(1)) initial.push_back(state.tensor);
    const Values named = call.values(call.argument(1, {"initial_state"}));
    if (!named.empty()) initial.clear();
    for (const Value& state : named) initial.push_back(state.tensor);
    // Keras 3 hands a layer its input's mask unasked only if it has no other tensor argument.
    if (call.generation < 3 || initial.empty() || call.keyword("mask")) heeded_mask = x.mask;
  }

  Value x;
  std::optional<Outlet> heeded_mask;
  Outlets initial;
};

/// Runs the cells of one layer over its input, one cell after the other. Inside, time comes first and channels last.
class Recurrent {
 public:
  Recurrent(LayerCall& call, Sequence given)
      : call_(call),
        given_(std::move(given)),
        is_conv_(call.layer.class_name.starts_with("Conv")),
        is_time_major_(call.option("time_major").flag()),
        is_stateful_(call.option("stateful").flag()) {
    call.ignore({"unroll", "cell"});
  }

  /// The sequence or the last output, and then the states if they are asked for.
  Values run(bool zeroes_masked_steps) {
    const bool goes_backwards = call_.option("go_backwards").flag();
    const auto in_running_order = [&](Outlet x) {
      if (!is_time_major_) x = swap_axes(call_, x, 0, 1);
      return goes_backwards ? ops::reverse(call_, x, 0) : x;
    };
    const int rank = is_conv_ ? int(call_.spatial_rank()) + 3 : 3;
    Outlet x = ops::ensure_rank(call_, ops::cast(call_, given_.x.tensor, call_.type), rank);
    sequence_ = in_running_order(is_first() ? move_axis(call_, x, 2, -1) : x);
    if (given_.heeded_mask) {
      mask_ = in_running_order(*given_.heeded_mask);
      while (call_.rank(*mask_) < rank) mask_ = ops::expand_dims(call_, *mask_, -1);
    }
    zeroes_masked_steps |= call_.option("zero_output_for_mask").flag();
    call_.layer.parts.empty() ? run_cell(call_) : run_parts(call_.layer);
    if (!given_.initial.empty() && given_.initial.size() != states_.size())
      fail("it has {} states, and is given {}", states_.size(), given_.initial.size());
    if (mask_ && (zeroes_masked_steps || is_stateful_ || !given_.initial.empty()))
      hide_masked_steps(zeroes_masked_steps);

    Values results = {{outside(last_, 1)}};
    if (call_.option("return_sequences").flag())
      results = {{outside(is_time_major_ ? sequence_ : swap_axes(call_, sequence_, 0, 1), 2), given_.x.mask}};
    for (size_t i = 0; call_.option("return_state").flag() && i < states_.size(); ++i)
      results.push_back({outside(states_[i], 1)});
    return results;
  }

 private:
  bool is_first() { return is_conv_ && call_.is_channels_first(); }
  Outlet outside(Outlet x, int channel_axis) { return is_first() ? move_axis(call_, x, -1, channel_axis) : x; }

  void run_parts(const Layer& holder) {
    for (const Layer& part : holder.parts) {
      if (part.class_name == "StackedRNNCells") {
        run_parts(part);
        continue;
      }
      LayerCall cell(call_.site, part, {});
      run_cell(cell);
      cell.require_all_used();
    }
  }

  void run_cell(LayerCall& own) {
    const Cell cell = read_cell(own, sequence_);
    const Outlet shape = ops::concat(call_, {sizes_of(call_, cell.frames, 1, -1), call_.ints({cell.units})}, 0);
    ops::Recurrence layer = {.frames = cell.frames, .weights = cell.weights, .mask = mask_};
    for (size_t i = 0; i < cell.states; ++i) layer.states.push_back(initial_state(states_.size() + i, shape));
    const ops::Recurred result = ops::recur(call_, call_.site.origin, layer, cell.step);
    for (const Outlet state : result.states) {
      if (is_stateful_) call_.add_all(make_op<ops::WriteVariable>(), {variable(states_.size(), shape), state});
      states_.push_back(state);
    }
    sequence_ = result.sequence;
    last_ = result.states[0];
  }

  Outlet initial_state(size_t index, Outlet shape) {
    if (index < given_.initial.size()) {
      const Outlet state = ops::cast(call_, given_.initial[index], call_.type);
      return is_first() ? move_axis(call_, state, 1, -1) : state;
    }
    if (is_stateful_)
      return call_.add(make_op<ops::ReadVariable>(call_.type, Purity::Varying), {variable(index, shape)});
    return call_.add(make_op<ops::Fill>(), {shape, call_.constant(call_.type, 0)});
  }

  Outlet variable(size_t index, Outlet shape) {
    auto& states = call_.site.state.states;
    Tensor& handle = states[{&call_.layer, index}];
    if (handle) return call_.constant(handle);
    const std::optional<Ints> fixed = to_ints(call_.fact(shape).dims().value_or(Dims(1)));
    if (!fixed) fail("it is stateful, so its batch size has to be fixed");
    auto state = std::make_shared<ops::Variable>();
    state->name =
        fmt::format("{}/state_{}", call_.site.origin->name, call_.site.state.states_of_node[call_.site.origin->name]++);
    state->initial = Tensor::zeros(call_.type, *fixed);
    state->fact = Fact::like(state->initial);
    state->is_assigned = true;
    return call_.constant(handle = Tensor::scalar<Handle>(std::move(state)));
  }

  // A masked step repeats the last output. Before the first real step, that is zero and not the initial state.
  void hide_masked_steps(bool zeroes_all) {
    const Math m = call_.math();
    Outlet shown = *mask_;
    if (!zeroes_all) {
      const Outlet seen = call_.add(ops::running_total(ops::RunningFn::Sum, false, false),
                                    {ops::cast(call_, shown, Type::I32), call_.constant(Type::I32, 0)});
      shown = ops::cast(call_, seen, Type::Bool);
    }
    sequence_ = m.select(shown, sequence_, 0.);
    last_ = m.select(squeeze(call_, ops::slice(call_, shown, 0, -1, INT32_MAX), {0}), last_, 0.);
  }

  LayerCall& call_;
  const Sequence given_;
  const bool is_conv_, is_time_major_, is_stateful_;
  std::optional<Outlet> mask_;
  Outlet sequence_, last_;
  Outlets states_;
};

Values run_direction(LayerCall& call, size_t direction, Sequence given) {
  const Layer& layer = call.layer.parts.at(direction);
  const auto half = std::ssize(given.initial) / 2;
  given.initial.erase(given.initial.begin() + (direction == 0 ? half : 0),
                      given.initial.end() - (direction == 0 ? 0 : half));
  LayerCall inner(call.site, layer, {});
  Values results = Recurrent(inner, given).run(call.generation > 1 && layer.config["return_sequences"].flag());
  inner.require_all_used();
  return results;
}

Values bidirectional(LayerCall& call) {
  call.ignore({"layer", "backward_layer"});
  const Sequence given(call);
  const Values forward = run_direction(call, 0, given);
  Values backward = run_direction(call, 1, given);
  const Config& inner = call.layer.parts[0].config;
  if (inner["return_sequences"].flag())
    backward[0].tensor = ops::reverse(call, backward[0].tensor, inner["time_major"].flag() ? 0 : 1);

  const Math m = call.math();
  const Outlet ahead = forward[0].tensor, behind = backward[0].tensor;
  const std::string mode = call.option("merge_mode").text("");
  Values results = {forward[0]};
  if (mode.empty()) {
    results.push_back(backward[0]);
  } else if (mode == "concat") {
    results[0].tensor = ops::concat(call, {ahead, behind}, -1);
  } else if (mode == "sum" || mode == "mul") {
    results[0].tensor = m(mode == "sum" ? Add : Mul, ahead, behind);
  } else if (mode == "ave") {
    results[0].tensor = m(Mul, m(Add, ahead, behind), 0.5);
  } else {
    fail("its merge_mode '{}' is not known", mode);
  }
  results.insert(results.end(), forward.begin() + 1, forward.end());
  results.insert(results.end(), backward.begin() + 1, backward.end());
  return results;
}

}  // namespace

void register_recurrent(Registry& r) {
  for (const char* name : {"RNN", "SimpleRNN", "LSTM", "GRU", "CuDNNLSTM", "CuDNNGRU", "ConvLSTM{}D"})
    r.add(name, [](LayerCall& call) { return Recurrent(call, Sequence(call)).run(false); });
  r.add("Bidirectional", bidirectional);
}

}  // namespace tract::keras
