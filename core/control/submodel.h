#pragma once

#include "core/control/region_op.h"

namespace tract::ops {

/// A model that runs inside a graph without being one, such as another runtime's.
class InnerModel {
 public:
  virtual ~InnerModel() = default;
  virtual size_t output_count() const = 0;
  /// `Purity::Varying` for one whose kernel keeps state.
  virtual Purity purity() const { return Purity::Pure; }
  /// What follows for the outputs from what is known of the inputs, which may be little.
  virtual Facts infer(const Facts& in) const = 0;
  virtual std::unique_ptr<Kernel> prepare(const Preparation& preparation) const = 0;
};

/// A whole model as one op, under a label. A graph is optimised with the one that holds it, and its state freezes
/// and thaws with that one's.
class Submodel : public RegionOp {
 public:
  Submodel(std::string label, Graph graph);
  Submodel(std::string label, std::shared_ptr<const InnerModel> model);

  std::string name() const override { return "Submodel"; }
  Attributes attributes() const override;
  size_t output_count() const override;
  Purity purity() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  OpPtr rebuilt(Bodies bodies, Layout layout) const override;
  std::string label(size_t /*body*/) const override { return label_; }
  Dim iterations(size_t /*body*/, const Facts& /*in*/) const override { return 1; }

 private:
  std::string label_;
  /// Null if it holds a graph.
  std::shared_ptr<const InnerModel> model_;
};

}  // namespace tract::ops
