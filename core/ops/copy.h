#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// A strided block of elements that goes from an input to an output.
struct Copy {
  /// For `input`: read from the output itself, as earlier copies left it.
  static constexpr int kOutput = -1;
  /// For `input`: read zeros.
  static constexpr int kZeros = -2;

  int input = 0;
  int output = 0;
  Shape shape;
  // In elements.
  int64_t from = 0;
  Ints from_strides;
  int64_t to = 0;
  Ints to_strides;
};

/// From where it went to where it came from.
Copy reversed(Copy copy);

void run_copy(const Copy& copy, const Tensor& from, Tensor& to);

/// `x` with its axes in that order.
Tensor transposed(const Tensor& x, const Ints& order);
/// `x` repeated along its axes of size 1, and along new leading ones.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// An op that only moves elements, of any type. It describes the move; evaluation and the fast path follow from that.
class CopyOp : public Op {
 public:
  /// All shapes are fixed, some output has elements, and each input that the op does not move has its value.
  virtual std::vector<Copy> copies(const Facts& in, const Facts& out) const = 0;

  bool moves(size_t input, size_t /*input_count*/) const override { return input == 0; }
  void eval(const Tensors& in, Tensors& out) const final;
};

/// A tensor as a walk over the elements of another: in row-major order over `shape`, from `offset`, by `strides`.
struct Walk {
  static Walk dense(Dims shape);
  /// Repeated along new leading axes and those of size 1. A stride is unknown where the size may or may not be 1.
  Walk broadcast_to(const Dims& wider) const;
  Walk bind(const Bindings& bindings) const;
  bool is_fixed() const;
  bool operator==(const Walk&) const = default;

  Dims shape, strides;
  Dim offset = 0;
};

/// A `CopyOp` that fills each output by one walk over the input that it moves. Fused kernels can read through it.
class WalkOp : public CopyOp {
 public:
  /// One for each output, with as many elements. All ranks are known. What the facts leave open is unknown in it.
  virtual std::vector<Walk> walks(const Facts& in, const Facts& out) const = 0;
  size_t moved_input(size_t input_count) const { return moves(0, input_count) ? 0 : 1; }

  std::vector<Copy> copies(const Facts& in, const Facts& out) const final;
};

}  // namespace tract::ops
