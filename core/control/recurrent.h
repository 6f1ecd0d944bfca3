#pragma once

#include <functional>

#include "core/base/function_ref.h"
#include "core/graph/graph.h"

// Recurrent layers for importers, as a Scan in the form that the passes fuse and stream.
namespace tract::ops {

struct Recurrence {
  /// [time, batch, ...]. Multiply by the input weights and add the bias beforehand, for all frames at once.
  Outlet frames;
  /// Before the first step, each [batch, ...]. The first is the layer's output.
  Outlets states;
  /// Whatever else a step reads.
  Outlets weights;
  /// Booleans [time, batch, 1...], with the rank of `frames`. A step at which it is false keeps the states.
  std::optional<Outlet> mask;
};

struct Recurred {
  /// The first state after each step, [time, batch, ...].
  Outlet sequence;
  /// After the last step.
  Outlets states;
};

/// Gives the next states. All its outlets belong to the step's own builder, which knows no facts but those of
/// constants.
using RecurrentStep = FunctionRef<Outlets(Builder& step, Outlet frame, const Outlets& states, const Outlets& weights)>;

/// From the first frame to the last. The nodes of the step come from `origin`.
Recurred recur(Builder& b, const std::shared_ptr<const Origin>& origin, const Recurrence& layer, RecurrentStep step);

Outlet reverse(Builder& b, Outlet x, int64_t axis);
/// Equal parts of the last axis.
Outlets split_gates(Builder& b, Outlet x, size_t count);

using Activation = std::function<Outlet(Builder&, Outlet)>;

/// The sums that go into the gates' activations.
struct LstmGates {
  Outlet input, forget, candidate, output;
};

/// The next (h, c). `gate` is usually the sigmoid, and `signal` tanh.
Outlets lstm_update(Builder& b, const LstmGates& sums, Outlet c, const Activation& gate, const Activation& signal);

struct GruWeights {
  /// [units, 3 * units]. Its columns, like those of a frame, are the update gate, the reset gate and the candidate.
  Outlet recurrent;
  /// [3 * units], added to the recurrent product. Only for `resets_after`.
  std::optional<Outlet> recurrent_bias;
  /// Whether the reset gate scales the recurrent product, and not the state that goes into it.
  bool resets_after = true;
};

/// The next h.
Outlet gru_update(Builder& b, Outlet frame, Outlet h, const GruWeights& weights, const Activation& gate,
                  const Activation& signal);

}  // namespace tract::ops
