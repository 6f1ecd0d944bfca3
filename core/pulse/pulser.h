#pragma once

#include <set>

#include "core/graph/axis_map.h"
#include "core/pulse/delay.h"
#include "core/pulse/pulse.h"

namespace tract::pulsing {

/// What an outlet of the whole graph has become.
struct Wire {
  /// Missing for a tensor that only the end of the stream settles, such as a shape or a loop's last state.
  std::optional<Outlet> outlet;
  /// Missing for a tensor without a time axis.
  std::optional<Signal> signal;
};

/// A signal in the pulsed graph.
struct Flow : Signal {
  Outlet outlet;
};

/// A window that slides along time.
struct Slide {
  int64_t taps = 1, stride = 1, dilation = 1;
  /// The padding before the signal; negative to skip frames.
  int64_t before = 0;
  /// Empty if the window never leaves the signal.
  Tensor padding;
};

/// What a window without padding has to slide over in each pulse.
struct Reached {
  Outlet outlet;
  /// The frames between its taps there.
  int64_t dilation;
  /// Of the window's results.
  Signal result;
};

/// Thrown when a beat has to be that many times as long. Pulsing then starts again.
struct LongerBeat {
  int64_t factor;
};

/// Builds a pulsed graph node by node. The rules see the node at hand through it, and add nodes to it.
class Pulser : public GraphBuilder {
 public:
  /// `beat` is in units of the symbol.
  Pulser(const Graph& whole, PulsedGraph& pulsed, int64_t beat);
  void run();

  // The node at hand, with the facts of the whole graph.
  const Node& node() const { return whole_.node(id_); }
  const Fact& whole_input(size_t slot) const { return whole_.fact(node().inputs[slot]); }
  Facts whole_inputs() const { return whole_.input_facts(id_); }
  std::optional<std::vector<AxisMap>> whole_axis_maps() const { return axis_maps(whole_, id_); }
  const Fact& whole_output(size_t port = 0) const { return node().outputs[port].fact; }

  /// Null unless that input streams.
  const Signal* signal(size_t slot) const;
  /// Refuses an input that depends on the total length.
  Outlet operand(size_t slot) const;
  /// An input that streams, and in one lane.
  Flow flow(size_t slot) const;
  /// The operands, of which those that stream are delayed to be in step. Gives their common signal in `joined`.
  Outlets operands_in_step(Signal& joined);

  /// The one axis of an output whose size depends on the symbol.
  int time_axis(size_t port = 0) const;
  /// The shape of an output in a pulse in which its time axis has that size.
  Dims pulsed_shape(int64_t size, size_t port = 0) const;
  /// Makes `outlet` that output. Its axis and length follow from the facts; an end that is cut off adds to the delay.
  void give(Outlet outlet, Signal signal, size_t port = 0);

  Flow delayed(Flow x, int64_t frames);
  /// The first input, such that each pulse holds whole groups of that many of its frames.
  Flow in_groups(int64_t group);
  /// With `value` in its padding frames.
  Outlet masked(const Flow& x, const Tensor& value);
  Reached reach(const Flow& x, const Slide& slide);
  ops::Extent extent(const Signal& signal);
  Outlet clock() const { return clock_; }

  /// Makes sure that `divisor` divides what `frames` of a pulse come to in a beat.
  void require_multiple(int64_t frames, int64_t divisor) const;
  /// A length of whole beats for the first input that streams, such as "2*S".
  std::string beat_length() const {
    return std::to_string(pulsed_.lead().frames / pulsed_.beats) + "*" + pulsed_.symbol;
  }
  /// The value that `dim` has for every long stream, if there is one.
  std::optional<int64_t> settled(const Dim& dim) const;
  /// The frames by which a length grows in a pulse.
  int64_t growth(const Dim& length) const;
  void require_equal(const Dim& a, const Dim& b, const std::string& otherwise);
  [[noreturn]] void refuse(const std::string& reason) const;

 private:
  const Wire& wire(Outlet outlet) const { return wires_[outlet.node][outlet.port]; }
  void add_input(const NamedOutlet& input);
  void add_output(const NamedOutlet& output);
  void pulse_node();
  bool pulse_carried_state();
  void record(size_t port, const Flow& flow);
  Outlet add_delay(const Flow& x, int64_t back, HistoryUse::Fetch window, const Tensor& padding);
  /// For the shortest stream that lasts that many beats more than a very long one.
  int64_t late_value(const Dim& dim, int64_t beats, int64_t more = 0) const;
  std::string user_name(Outlet outlet) const;
  std::string where_to_cut() const;

  const Graph& whole_;
  PulsedGraph& pulsed_;
  const int64_t beat_, long_beats_;
  /// What the symbol is short of whole beats, for inputs of a length such as S+4.
  int64_t head_start_ = INT64_MAX;
  Outlet clock_;
  NodeId id_ = 0;
  std::vector<std::vector<Wire>> wires_;
  /// Names of variables.
  std::set<std::string> stored_at_end_;
  // So that windows over one signal share their history.
  std::map<std::pair<Outlet, std::string>, size_t> contents_;
  std::map<std::pair<size_t, HistoryUse::Fetch>, Outlet> delays_;
};

// Each gives false if the node is not of its kind.
bool pulse_window(Pulser& p);
bool pulse_frames(Pulser& p);
/// For a node that makes a time axis out of the length.
bool pulse_generator(Pulser& p);

/// For an op that works on each frame by itself.
void pulse_each_frame(Pulser& p);

}  // namespace tract::pulsing
