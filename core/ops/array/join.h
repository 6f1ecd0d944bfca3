#pragma once

#include "core/ops/copy.h"

namespace tract::ops {

/// (parts..., axis).
class Concat : public CopyOp {
 public:
  std::string name() const override { return "Concat"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;
  bool moves(size_t input, size_t input_count) const override { return input + 1 < input_count; }
};

/// Stacks its inputs along a new axis.
class Pack : public CopyOp {
 public:
  explicit Pack(int64_t axis) : axis(axis) {}
  std::string name() const override { return "Pack"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;
  bool moves(size_t /*input*/, size_t /*input_count*/) const override { return true; }

  const int64_t axis;
};

/// The reverse of Pack.
class Unpack : public WalkOp {
 public:
  Unpack(int64_t axis, size_t count) : axis(axis), count(count) {}
  std::string name() const override { return "Unpack"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Walk> walks(const Facts& in, const Facts& out) const override;
  size_t output_count() const override { return count; }

  const int64_t axis;
  const size_t count;
};

/// (x, axis) into equal parts, or (x, axis, sizes), in which one size may be -1.
class Split : public WalkOp {
 public:
  explicit Split(size_t count) : count(count) {}
  std::string name() const override { return "Split"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Walk> walks(const Facts& in, const Facts& out) const override;
  size_t output_count() const override { return count; }

  const size_t count;
};

}  // namespace tract::ops
