#pragma once

#include "tf/lite/ops/operator.h"

namespace tract::lite {

/// Where the tensors of one direction lie among an operator's inputs.
struct LstmSlots {
  enum Gate : uint8_t { kInput, kForget, kCandidate, kOutput, kGates };

  size_t input_weights(size_t gate) const { return first + gate; }
  size_t recurrent_weights(size_t gate) const { return first + 4 + gate; }
  /// The candidate has none.
  size_t peephole(size_t gate) const { return first + 8 + (gate == kOutput ? 2 : gate); }
  size_t bias(size_t gate) const { return first + 11 + gate; }
  size_t projection() const { return first + 15; }
  size_t projection_bias() const { return first + 16; }

  size_t first = 1;
  size_t output_state = 18, cell_state = 19;
  /// Of the first gate's scales. A bidirectional operator has none.
  std::optional<size_t> layer_norm = 20;
};

struct LstmSettings {
  fb::Activation activation;
  /// 0 for none.
  float cell_clip, projection_clip;
};

/// The gates that have weights. With no input gate, that is 1 less the forget gate.
std::vector<size_t> gates_of(const Operator& op, const LstmSlots& slots);

/// For 8-bit frames [time, batch, features] and a 16-bit cell state.
Outlet integer_lstm(Operator& op, const LstmSlots& slots, const LstmSettings& settings, Outlet frames);

}  // namespace tract::lite
