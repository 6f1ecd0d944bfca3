#pragma once

#include "core/ops/copy.h"

// Ops that keep every element and change its place or its type.
namespace tract::ops {

/// (x, axes), where the axes are listed, or marked by one boolean each.
class Reverse : public CopyOp {
 public:
  std::string name() const override { return "Reverse"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;
};

/// (x, shifts, axes).
class Roll : public CopyOp {
 public:
  std::string name() const override { return "Roll"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;
};

/// (x, lengths): reverses the first frames of each sequence in a batch.
OpPtr reverse_sequences(int64_t time_axis, int64_t batch_axis);
/// The same bytes as another type. A last axis appears or goes if the sizes differ.
OpPtr bitcast(Type to);

}  // namespace tract::ops
