#include "core/pulse/pulser.h"

#include <numeric>

#include "core/base/checked.h"
#include "core/control/assertion.h"
#include "core/graph/bodies.h"
#include "core/graph/leaves.h"
#include "core/ops/state/variable.h"

#include <algorithm>

namespace tract::pulsing {
namespace {

// Lengths are expressions with floor divisions and bounds. Each is periodic beyond its bounds, so it is judged by its
// values over a period, at a length that no bound of a real model comes near.
constexpr int64_t kLongStream = 1 << 26;
constexpr int64_t kMinPeriod = 16, kLongestPeriod = 4096;

// Whether the op's only effects are Await nodes in its bodies. Those are safe to run in each pulse.
bool only_awaits(const Op& op) {
  const Bodies bodies = nested_bodies(op);
  return !bodies.empty() && std::ranges::all_of(bodies, [](const auto& body) {
    return std::ranges::all_of(body->order(), [&](NodeId id) {
      const Node& node = body->node(id);
      return node.op->purity() == Purity::Pure || node.as<ops::Await>() || !node.op->bodies().empty();
    });
  });
}

std::vector<int> symbolic_axes(const Fact& fact) {
  std::vector<int> axes;
  for (int axis = 0; axis < fact.rank().value_or(0); ++axis) {
    if (fact.dim(axis).is_symbolic()) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

Pulser::Pulser(const Graph& whole, PulsedGraph& pulsed, int64_t beat)
    : GraphBuilder(pulsed.graph),
      whole_(whole),
      pulsed_(pulsed),
      beat_(beat),
      long_beats_(kLongStream / beat),
      wires_(whole.size()) {}

void Pulser::run() {
  for (const NamedOutlet& input : whole_.inputs()) add_input(input);
  if (head_start_ == INT64_MAX) fail<UsageError>("no input has an axis of size {} to stream along", pulsed_.symbol);
  clock_ = pulsed_.graph.add_input("clock", Fact(Type::I64, Dims{1}));
  for (id_ = 0; id_ < whole_.size(); ++id_) {
    if (node().as<Source>()) continue;
    name = node().name;
    origins = node().origins;
    wires_[id_].resize(node().outputs.size());
    try {
      pulse_node();
    } catch (Error& error) {
      node().blame(error);
      throw;
    }
  }
  for (const NamedOutlet& output : whole_.outputs()) add_output(output);
  pulsed_.graph.mutable_fact(clock_).shape = Dims{int64_t(pulsed_.lengths.size()) + 1};
}

void Pulser::add_input(const NamedOutlet& input) {
  id_ = input.outlet.node;
  wires_[id_].resize(1);
  Fact fact = whole_output();
  const std::vector<int> axes = symbolic_axes(fact);
  if (axes.empty() && fact.is_fixed()) {
    wires_[id_][0].outlet = pulsed_.graph.add_input(input.name, fact);
    pulsed_.inputs.emplace_back();
    return;
  }
  const Dim length = axes.empty() ? Dim() : fact.dim(axes[0]);
  const auto offset = length.bind({{pulsed_.symbol, 0}}).integer();
  const auto slope = (length.bind({{pulsed_.symbol, 1}}) - offset.value_or(0)).integer();
  const bool is_linear = offset && slope > 0 && length == Dim::symbol(pulsed_.symbol) * *slope + *offset;
  if (axes.size() != 1 || !is_linear || !fact.bind({{pulsed_.symbol, kLongStream}}).is_fixed() ||
      !is_plain(*fact.type)) {
    fail_with_hint(
        fmt::format("input '{}' {} cannot stream along {}", input.name, fact.to_string(), pulsed_.symbol),
        fmt::format("it takes numbers, with one dim such as {0} or 2*{0} and the others fixed by -i or --set",
                    pulsed_.symbol));
  }
  head_start_ = std::min(head_start_, floor_div(*offset, *slope));
  const Signal signal{axes[0], checked_mul(*slope, beat_ * pulsed_.beats), 0, length};
  record(0, {signal, pulsed_.graph.add_input(input.name, Fact(fact.type, pulsed_shape(signal.frames)))});
  pulsed_.inputs.emplace_back(signal);
}

void Pulser::add_output(const NamedOutlet& output) {
  id_ = output.outlet.node;
  const auto& [outlet, signal] = wire(output.outlet);
  if (!outlet) refuse(fmt::format("the output '{}' is known only at the end of the stream", output.name));
  if (!signal) refuse(fmt::format("the output '{}' has no time axis", output.name));
  if (signal->lanes > 1) refuse(fmt::format("the output '{}' has a batch merged into its time axis", output.name));
  pulsed_.graph.add_output(output.name, *outlet);
  pulsed_.outputs.push_back(*signal);
}

void Pulser::pulse_node() {
  const std::vector<Output>& outputs = node().outputs;
  if (const auto* opaque = node().as<Opaque>())
    refuse(opaque->reason.empty() ? "tract does not support the op " + opaque->op : opaque->reason);
  if (node().as<ops::Await>()) {
    add_all(node().op, {operand(0)});
    return;
  }
  if (pulse_carried_state()) return;
  if (node().op->purity() != Purity::Pure && !only_awaits(*node().op))
    refuse("it draws numbers, checks something or keeps state, and would do so in each pulse instead of once");
  if (std::ranges::all_of(outputs, [](const Output& output) { return bool(output.fact.value); })) {
    for (size_t port = 0; port < outputs.size(); ++port) wires_[id_][port].outlet = constant(outputs[port].fact.value);
    return;
  }
  const auto streams = [&](Outlet input) { return wire(input).signal.has_value(); };
  const auto waits = [&](Outlet input) { return !wire(input).outlet; };
  const auto has_time = [](const Output& output) { return !symbolic_axes(output.fact).empty(); };
  const std::optional<Dims> elements = outputs[0].fact.dims();
  if (outputs.size() == 1 && elements && std::ranges::all_of(*elements, &Dim::is_known)) return;  // a shape

  if (std::ranges::any_of(node().inputs, streams)) {
    if (!pulse_window(*this) && !pulse_frames(*this)) refuse("tract cannot run this op a pulse at a time");
  } else if (std::ranges::any_of(outputs, has_time)) {
    if (!pulse_generator(*this)) refuse("its result depends on the total length");
  } else if (std::ranges::none_of(node().inputs, waits)) {
    Outlets inputs;
    for (const Outlet input : node().inputs) inputs.push_back(*wire(input).outlet);
    for (const Outlet outlet : add_all(node().op, inputs)) wires_[id_][outlet.port].outlet = outlet;
  }
}

// A variable that carries a recurrent layer's state from run to run. A stream is one run, so it starts from the initial
// value, and what is stored at its end has no reader.
bool Pulser::pulse_carried_state() {
  const auto* read = node().as<ops::ReadVariable>();
  const bool writes = node().as<ops::WriteVariable>() && node().inputs.size() == 2;
  const ops::Variable* variable = read || writes ? ops::Variable::behind(whole_input(0)) : nullptr;
  if (!variable || !variable->initial || stored_at_end_.contains(variable->name)) return false;
  if (writes) return !wire(node().inputs[1]).outlet && stored_at_end_.insert(variable->name).second;
  if (read->is_reference) return false;
  wires_[id_][0].outlet = constant(variable->initial);
  return true;
}

const Signal* Pulser::signal(size_t slot) const {
  const std::optional<Signal>& signal = wire(node().inputs[slot]).signal;
  return signal ? &*signal : nullptr;
}

Outlet Pulser::operand(size_t slot) const {
  const Outlet input = node().inputs[slot];
  if (!wire(input).outlet) refuse(fmt::format("it reads '{}', which depends on the total length", user_name(input)));
  return *wire(input).outlet;
}

Flow Pulser::flow(size_t slot) const {
  if (signal(slot)->lanes > 1) refuse("it works along an axis in which a batch and time are merged");
  return {*signal(slot), operand(slot)};
}

Outlets Pulser::operands_in_step(Signal& joined) {
  std::optional<Signal> latest;
  for (size_t slot = 0; slot < node().inputs.size(); ++slot) {
    const Signal* other = signal(slot);
    if (!other) continue;
    if (!latest) latest = *other;
    if (other->frames != latest->frames || other->lanes != latest->lanes) refuse("its inputs move at different rates");
    require_equal(other->length, latest->length, "its inputs differ in length");
    latest->delay = std::max(latest->delay, other->delay);
  }
  joined = *latest;
  Outlets operands;
  for (size_t slot = 0; slot < node().inputs.size(); ++slot) {
    const bool is_early = signal(slot) && signal(slot)->delay < joined.delay;
    operands.push_back(is_early ? delayed(flow(slot), joined.delay - signal(slot)->delay).outlet : operand(slot));
  }
  return operands;
}

int Pulser::time_axis(size_t port) const {
  const Fact& fact = whole_output(port);
  const std::vector<int> axes = symbolic_axes(fact);
  if (!fact.type || !fact.has_known_dims()) refuse("the shape of its result does not follow from the length alone");
  if (!is_plain(*fact.type)) refuse("its result is not made of numbers");
  if (axes.empty())
    refuse(fmt::format("its result {} has no time axis, so it needs the whole signal", fact.to_string()));
  if (axes.size() > 1) refuse(fmt::format("its result {} relates each frame to every other", fact.to_string()));
  return axes[0];
}

Dims Pulser::pulsed_shape(int64_t size, size_t port) const {
  const int axis = time_axis(port);
  Dims shape = *whole_output(port).shape;
  shape[axis] = size;
  return shape;
}

// Until the flush, any pulse may be the last. So no frame may pass that the end of the stream could still cut off.
void Pulser::give(Outlet outlet, Signal signal, size_t port) {
  signal.axis = time_axis(port);
  const Dim length = whole_output(port).dim(signal.axis) / signal.lanes;
  const int64_t per_beat = signal.frames / pulsed_.beats;
  signal.length = length;
  if (fact(outlet).shape != pulsed_shape(signal.frames * signal.lanes, port) ||
      late_value(length, 1) - late_value(length, 0) != per_beat) {
    refuse(fmt::format("the length of its result, {}, does not keep pace with the stream", length.to_string()));
  }
  const int64_t cut_off = long_beats_ * per_beat - late_value(length, 0) - signal.delay;
  if (cut_off > 0 && signal.lanes > 1) refuse("it cuts an axis in which a batch and time are merged");
  record(port, delayed({signal, outlet}, std::max<int64_t>(cut_off, 0)));
}

void Pulser::record(size_t port, const Flow& flow) {
  wires_[id_][port] = {flow.outlet, flow};
  pulsed_.signals.emplace(flow.outlet, flow);
  const std::vector<std::string>& labels = node().outputs[port].labels;
  if (flow.lanes == 1) pulsed_.streamed_tensors.insert(pulsed_.streamed_tensors.end(), labels.begin(), labels.end());
}

Outlet Pulser::add_delay(const Flow& x, int64_t back, HistoryUse::Fetch window, const Tensor& padding) {
  if (!padding && back == 0 && window.overhang == 0) return x.outlet;
  std::optional<ops::Delay::Padding> padded;
  std::string kept = std::to_string(back);
  if (padding) {
    padded = {extent(x), padding};
    kept += to_string(Ints{x.delay, int64_t(padded->extent.length_slot)}) + element_text(padding, 0);
  }
  const size_t content = contents_.try_emplace({x.outlet, kept}, contents_.size()).first->second;
  pulsed_.histories.push_back({user_name({id_, 0}) + "/history", content, back, x.frames / pulsed_.beats, window});
  const HistoryUse::Fetch fetch = pulsed_.histories.back().fetch(pulsed_.beats);
  const auto [entry, is_new] = delays_.try_emplace({content, fetch});
  if (!is_new) return entry->second;
  const ops::Delay::Reach reach{back, x.frames + fetch.overhang, fetch.taps, fetch.dilation};
  name = pulsed_.histories.back().name;  // the key in a saved state
  entry->second = add(make_op<ops::Delay>(x.axis, reach, padded), {x.outlet, clock_});
  name = node().name;
  Signal passed = x;
  passed.delay += reach.back;
  pulsed_.signals.emplace(entry->second, passed);
  return entry->second;
}

Flow Pulser::delayed(Flow x, int64_t frames) {
  x.outlet = add_delay(x, frames, {}, {});
  x.delay += frames;
  return x;
}

Flow Pulser::in_groups(int64_t group) {
  const Signal& x = *signal(0);
  require_multiple(x.frames, group);
  return x.delay % group == 0 ? Flow{x, operand(0)} : delayed(flow(0), group - x.delay % group);
}

Outlet Pulser::masked(const Flow& x, const Tensor& value) { return add_delay(x, 0, {}, value); }

// Result j starts at frame j * stride - before of x. That has to be the start of a window in some pulse, where the
// first window starts `back` frames before the pulse, and the last must end within it.
Reached Pulser::reach(const Flow& x, const Slide& slide) {
  require_multiple(x.frames, slide.stride);
  const int64_t span = (slide.taps - 1) * slide.dilation + 1, early = x.delay - slide.before;
  const int64_t least_back = std::max(span - slide.stride, -early);
  Signal result = x;
  result.frames = x.frames / slide.stride;
  result.delay = -floor_div(-(least_back + early), slide.stride);
  const int64_t back = result.delay * slide.stride - early;
  const HistoryUse use{.frames_per_beat = x.frames / pulsed_.beats,
                       .window = {span - slide.stride, slide.stride == 1 ? slide.taps : 1, slide.dilation}};
  const bool is_sparse = use.fetch(pulsed_.beats).taps > 1;
  return {add_delay(x, back, use.window, slide.padding), is_sparse ? x.frames : slide.dilation, result};
}

ops::Extent Pulser::extent(const Signal& signal) {
  Dims& lengths = pulsed_.lengths;
  const size_t place = std::ranges::find(lengths, signal.length) - lengths.begin();
  if (place == lengths.size()) lengths.push_back(signal.length);
  return {signal.frames / pulsed_.beats, signal.delay, place + 1};
}

void Pulser::require_multiple(int64_t frames, int64_t divisor) const {
  const int64_t factor = divisor / std::gcd(frames / pulsed_.beats, divisor);
  if (factor > kMaxPulse / beat_) refuse(fmt::format("its stride needs pulses of more than {} frames", kMaxPulse));
  if (factor > 1) throw LongerBeat{factor};
}

int64_t Pulser::late_value(const Dim& dim, int64_t beats, int64_t more) const {
  if (dim.integer()) return *dim.integer();
  const auto value = dim.bind({{pulsed_.symbol, (long_beats_ + beats) * beat_ - head_start_ + more}}).integer();
  if (!value) refuse(fmt::format("the size {} does not follow from the length alone", dim.to_string()));
  return *value;
}

std::optional<int64_t> Pulser::settled(const Dim& dim) const {
  const int64_t value = late_value(dim, 0);
  for (int64_t more = 1; dim.is_symbolic() && more < std::clamp(beat_, kMinPeriod, kLongestPeriod); ++more) {
    if (late_value(dim, 0, more) != value) return std::nullopt;
  }
  return value;
}

int64_t Pulser::growth(const Dim& length) const {
  for (int64_t period = 1; period <= kLongestPeriod; ++period) {
    const int64_t step = late_value(length, period) - late_value(length, 0);
    if (step <= 0 || late_value(length, period * kLongestPeriod) - late_value(length, 0) != step * kLongestPeriod)
      continue;
    require_multiple(pulsed_.beats, period);
    return checked_mul(step, pulsed_.beats);
  }
  refuse(fmt::format("the length of its result, {}, does not keep pace with the stream", length.to_string()));
}

// Sizes that agree only for some lengths are checked again at the end of the stream.
void Pulser::require_equal(const Dim& a, const Dim& b, const std::string& otherwise) {
  if (a == b) return;
  const auto is_same = [&](const auto& agreement) { return agreement.a == a && agreement.b == b; };
  if (std::ranges::any_of(pulsed_.agreements, is_same)) return;
  for (int64_t more = 0; late_value(a, 0, more) != late_value(b, 0, more);) {
    if (++more >= std::clamp(beat_, kMinPeriod, kLongestPeriod))
      refuse(fmt::format("{}: {} and {}", otherwise, a.to_string(), b.to_string()));
  }
  pulsed_.agreements.push_back({a, b, user_name({id_, 0})});
}

std::string Pulser::user_name(Outlet outlet) const {
  const Node& maker = whole_.node(outlet);
  const std::vector<std::string>& labels = maker.outputs[outlet.port].labels;
  return labels.empty() || std::ranges::count(labels, maker.name) ? maker.name : labels[0];
}

// The nearest of the user's tensors above the node that does stream.
std::string Pulser::where_to_cut() const {
  Outlets above = node().inputs;
  std::vector<bool> is_seen(whole_.size());
  for (size_t i = 0; i < above.size(); ++i) {
    const Outlet outlet = above[i];
    const std::optional<Signal>& signal = wire(outlet).signal;
    if (signal && signal->lanes == 1 && !whole_.output(outlet).labels.empty()) return user_name(outlet);
    if (is_seen[outlet.node]) continue;
    is_seen[outlet.node] = true;
    above.insert(above.end(), whole_.node(outlet).inputs.begin(), whole_.node(outlet).inputs.end());
  }
  return {};
}

void Pulser::refuse(const std::string& reason) const {
  Unstreamable error("it cannot stream: " + reason);
  node().blame(error);
  error.cut = where_to_cut();
  if (!error.cut.empty()) error.hint = fmt::format("the model streams as far as '{}'", error.cut);
  throw error;
}

}  // namespace tract::pulsing
