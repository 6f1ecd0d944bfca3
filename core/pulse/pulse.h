#pragma once

#include "core/graph/graph.h"
#include "core/pulse/history.h"

namespace tract {

inline constexpr int64_t kMaxPulse = 1 << 20;

/// How a tensor with a time axis passes through a pulsed graph.
struct Signal {
  int axis = 0;
  /// In each pulse.
  int64_t frames = 1;
  /// The frames that pass before the tensor's first. These and the ones after its last are padding frames, whose
  /// values mean nothing.
  int64_t delay = 0;
  /// Of the whole tensor, in frames.
  Dim length;
  /// Above 1 where a reshape has merged a batch into the axis, which then holds that many signals one after another.
  int64_t lanes = 1;
};

/// A graph that takes a pulse of its signals at a time, and keeps the state that it needs.
struct PulsedGraph {
  /// Two sizes that have to be equal when the length is known, as where branches meet.
  struct Agreement {
    Dim a, b;
    std::string node;
  };

  /// The first input that streams. The pulse and the latency count its frames.
  const Signal& lead() const;
  /// The frames that go in before the first frame of the latest output is under way.
  int64_t latency() const;
  size_t state_bytes() const;

  /// Its inputs are those of the whole graph and then the clock (see clock.h).
  Graph graph;
  std::string symbol;
  /// Missing for an input without a time axis.
  std::vector<std::optional<Signal>> inputs;
  std::vector<Signal> outputs;
  /// Of the outlets of `graph` that stream.
  std::map<Outlet, Signal> signals;
  /// The user's tensors that could be outputs too.
  std::vector<std::string> streamed_tensors;
  /// In a pulse. A beat is the least pulse that every stride divides.
  int64_t beats = 1;
  /// The lengths that the clock tells.
  Dims lengths;
  std::vector<Agreement> agreements;
  std::vector<HistoryUse> histories;
};

/// A node cannot stream.
class Unstreamable : public Error {
 public:
  using Error::Error;
  /// The nearest of the user's tensors above the node that does; empty if there is none.
  std::string cut;
};

/// Pulses a decluttered graph whose inputs' dims are fixed, but for those that are `a * symbol + b`. The pulse is
/// `frames`, rounded up to whole beats.
PulsedGraph pulse(Graph graph, const std::string& symbol, int64_t frames);

}  // namespace tract
