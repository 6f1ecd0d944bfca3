#pragma once

#include <algorithm>

#include "core/graph/op.h"

namespace tract::ops {

// The clock is an i64 vector that all the stateful nodes of a pulsed graph read: the beats before this pulse, and
// then the lengths of its signals.

/// What the clock gives for each signal's length while the stream has not ended.
inline constexpr int64_t kEndless = INT64_MAX / 2;

/// Where a signal lies among the frames that pass along its edge.
struct Extent {
  /// The frames `begin` to `end` of a pulse.
  struct Range {
    int64_t begin, end;
  };

  /// The frames of the signal that came before this pulse; negative while the delay lasts.
  int64_t elapsed(const Tensor& clock) const { return clock.values<int64_t>()[0] * frames_per_beat - delay; }

  /// The frames of this pulse that belong to the signal. The others are padding frames.
  Range valid(const Tensor& clock, int64_t frames) const {
    const int64_t done = elapsed(clock);
    return {std::clamp<int64_t>(-done, 0, frames),
            std::clamp<int64_t>(clock.values<int64_t>()[length_slot] - done, 0, frames)};
  }

  int64_t frames_per_beat = 1;
  int64_t delay = 0;
  /// In the clock.
  size_t length_slot = 1;
};

/// An op whose kernel keeps something from pulse to pulse. Its last input is the clock.
class Stateful : public Op {
 public:
  Purity purity() const final { return Purity::Varying; }
  bool has_eval() const final { return false; }
  /// What has to be saved to suspend it.
  virtual size_t state_bytes(const Facts& in) const = 0;
};

}  // namespace tract::ops
