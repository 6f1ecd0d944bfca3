#pragma once

#include "core/ops/math/binary.h"

namespace tract::ops {

/// Equal or NotEqual, for operands that need not broadcast. Those that do not are unequal, which one scalar says.
class LenientEquality : public Op {
 public:
  explicit LenientEquality(BinaryFn fn) : strict(fn) {}
  std::string name() const override { return "Lenient" + strict.name(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const Binary strict;
};

/// Whether the two shapes broadcast. Nothing if that depends on what is not known.
std::optional<bool> do_broadcast(const Fact& a, const Fact& b);

}  // namespace tract::ops
