#pragma once

#include "core/ops/copy.h"

namespace tract::ops {

/// The frames that a slice takes from one axis: `count` of them, `step` apart, from `start`.
struct AxisRange {
  Dim start, count;
  int64_t step = 1;
};

/// What a slice does, in plain terms.
struct SliceLayout {
  /// One per axis of the input.
  std::vector<AxisRange> ranges;
  /// For each axis of the output, the input axis that it comes from, or -1 for a new axis of size 1.
  std::vector<int> axes;
};

/// An op that takes a range of each axis of its first input.
class SliceOp : public WalkOp {
 public:
  /// Nothing while too little is known. The dims in it may still be unknown.
  virtual std::optional<SliceLayout> layout(const Facts& in) const = 0;

  void rules(Solver& s, Ports in, Ports out) const override;
  std::vector<Walk> walks(const Facts& in, const Facts& out) const final;
};

/// (x, begin, size), where a size of -1 takes the rest.
class Slice : public SliceOp {
 public:
  std::string name() const override { return "Slice"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::optional<SliceLayout> layout(const Facts& in) const override;
};

/// (x, begin, end, strides), with the meaning of a NumPy subscript.
class StridedSlice : public SliceOp {
 public:
  /// Bit i of each is about entry i of the subscript.
  struct Masks {
    int64_t begin = 0, end = 0, ellipsis = 0, new_axis = 0, shrink = 0;
  };

  explicit StridedSlice(Masks masks) : masks(masks) {}
  std::string name() const override { return "StridedSlice"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  std::optional<SliceLayout> layout(const Facts& in) const override;

  const Masks masks;
};

}  // namespace tract::ops
