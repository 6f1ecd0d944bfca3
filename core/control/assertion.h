#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// (condition, data...): fails unless the condition holds, and shows up to `shown` elements of each of the data.
class Assert : public Op {
 public:
  explicit Assert(int64_t shown) : shown(shown) {}
  std::string name() const override { return "Assert"; }
  size_t output_count() const override { return 0; }
  Purity purity() const override { return Purity::Effect; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  const int64_t shown;
};

/// (x): has x computed, so that a fault in that ends the run even if nothing reads the value.
class Await : public Op {
 public:
  std::string name() const override { return "Await"; }
  size_t output_count() const override { return 0; }
  Purity purity() const override { return Purity::Effect; }
  void rules(Solver& /*s*/, Ports /*in*/, Ports /*out*/) const override {}
  void eval(const Tensors& /*in*/, Tensors& /*out*/) const override {}
};

}  // namespace tract::ops
