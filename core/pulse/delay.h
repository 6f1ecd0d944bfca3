#pragma once

#include <optional>

#include "core/pulse/clock.h"

namespace tract::ops {

/// (x, clock): frames of x from this pulse and earlier ones. It is a delay line, a window's history and the padding
/// of a signal, all in one step, and costs only the frames that go in and come out.
class Delay : public Stateful {
 public:
  /// `blocks` runs of `width` frames, `spacing` apart. The first starts `back` frames before the pulse, or inside it
  /// if that is negative.
  struct Reach {
    int64_t back = 0, width = 1, blocks = 1, spacing = 0;
  };
  /// The padding frames before and after the signal are filled with a scalar.
  struct Padding {
    Extent extent;
    Tensor value;
  };

  Delay(int axis, Reach reach, std::optional<Padding> padding)
      : axis(axis), reach(reach), padding(std::move(padding)) {}
  std::string name() const override { return "Delay"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return input == 0; }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
  size_t state_bytes(const Facts& in) const override;

  const int axis;
  const Reach reach;
  const std::optional<Padding> padding;
};

}  // namespace tract::ops
