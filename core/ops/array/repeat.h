#pragma once

#include "core/ops/copy.h"

namespace tract::ops {

/// (shape, scalar).
class Fill : public WalkOp {
 public:
  std::string name() const override { return "Fill"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::vector<Walk> walks(const Facts& in, const Facts& out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return input == 1; }
};

/// Zeros or ones in its input's type and shape.
class FillLike : public Op {
 public:
  explicit FillLike(bool ones) : ones(ones) {}
  std::string name() const override { return ones ? "OnesLike" : "ZerosLike"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const bool ones;
};

/// (x, multiples).
class Tile : public WalkOp {
 public:
  std::string name() const override { return "Tile"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Walk> walks(const Facts& in, const Facts& out) const override;
};

/// (x, shape).
class BroadcastTo : public WalkOp {
 public:
  std::string name() const override { return "BroadcastTo"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::vector<Walk> walks(const Facts& in, const Facts& out) const override;
};

/// (start, limit, step).
class Range : public Op {
 public:
  std::string name() const override { return "Range"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
};

/// (start, stop, count).
OpPtr linear_space();

}  // namespace tract::ops
