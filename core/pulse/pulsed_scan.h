#pragma once

#include "core/pulse/clock.h"

namespace tract::ops {

class Scan;

/// (the inputs of a Scan..., clock): its stacked outputs. The carried values last from pulse to pulse, and
/// padding frames do not change them.
class PulsedScan : public Stateful {
 public:
  PulsedScan(OpPtr scan, Extent extent) : scan_(std::move(scan)), extent_(extent) {}
  std::string name() const override { return "PulsedScan"; }
  Attributes attributes() const override { return scan_->attributes(); }
  size_t output_count() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;
  Tensors parameters() const override { return scan_->parameters(); }
  Bodies bodies() const override { return scan_->bodies(); }
  OpPtr with_bodies(Bodies bodies) const override;
  size_t state_bytes(const Facts& in) const override;

 private:
  const Scan& scan() const;

  OpPtr scan_;
  Extent extent_;
};

}  // namespace tract::ops
