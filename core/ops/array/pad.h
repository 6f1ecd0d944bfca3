#pragma once

#include "core/ops/copy.h"

namespace tract::ops {

enum class PadMode { Constant, Reflect, Symmetric };

/// (x, paddings [rank, 2]), and for constant padding other than zero a scalar to pad with.
class Pad : public CopyOp {
 public:
  explicit Pad(PadMode mode = PadMode::Constant) : mode(mode) {}
  std::string name() const override { return "Pad"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  bool settles_at_once() const override { return true; }
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return input != 1; }

  const PadMode mode;
};

}  // namespace tract::ops
