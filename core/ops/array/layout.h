#pragma once

#include "core/ops/copy.h"

namespace tract::ops {

/// (x, order): axis i of the output is axis order[i] of x.
class Transpose : public WalkOp {
 public:
  std::string name() const override { return "Transpose"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Walk> walks(const Facts& in, const Facts& out) const override;
};

/// (x, block, paddings [blocks, 2]).
class SpaceToBatch : public CopyOp {
 public:
  std::string name() const override { return "SpaceToBatch"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;
};

/// (x, block, crops [blocks, 2]).
class BatchToSpace : public CopyOp {
 public:
  std::string name() const override { return "BatchToSpace"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;
};

/// Moves square blocks of an NHWC image into its channels, or back.
class SpaceToDepth : public CopyOp {
 public:
  SpaceToDepth(int64_t block, bool inverse);
  std::string name() const override { return inverse ? "DepthToSpace" : "SpaceToDepth"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::vector<Copy> copies(const Facts& in, const Facts& out) const override;

  const int64_t block;
  const bool inverse;
};

}  // namespace tract::ops
