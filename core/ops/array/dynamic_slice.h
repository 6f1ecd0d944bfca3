#pragma once

#include "core/graph/op.h"

// A block of fixed size at a computed place, as decoding loops read and write. A start that would put the block
// outside the tensor moves to the nearest one that does not.
namespace tract::ops {

/// (x, starts, sizes).
class DynamicSlice : public Op {
 public:
  std::string name() const override { return "DynamicSlice"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return input == 0; }
};

/// (x, update, starts): `x` with that block overwritten.
class DynamicUpdateSlice : public Op {
 public:
  std::string name() const override { return "DynamicUpdateSlice"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return input < 2; }
  bool updates_first_input() const override { return true; }
};

}  // namespace tract::ops
