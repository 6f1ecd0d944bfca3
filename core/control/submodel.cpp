#include "core/control/submodel.h"

#include "core/control/region_kernel.h"

namespace tract::ops {
namespace {

struct SubmodelKernel : RegionKernel {
  using RegionKernel::RegionKernel;

  void run(const Call& call) const override {
    RunningBody& inner = body(call.state, 0);
    inner.feed(0, call.in.size(), call.in, 0);
    give(call, inner.run());
  }
};

}  // namespace

Submodel::Submodel(std::string label, Graph graph)
    : RegionOp({std::make_shared<const Graph>(std::move(graph))}, {}), label_(std::move(label)) {}

Submodel::Submodel(std::string label, std::shared_ptr<const InnerModel> model)
    : RegionOp({}, {}), label_(std::move(label)), model_(std::move(model)) {}

Attributes Submodel::attributes() const {
  if (!model_) return {{"label", label_}};
  return {{"label", label_}, {"model", fmt::format("{}", static_cast<const void*>(model_.get()))}};
}

size_t Submodel::output_count() const { return model_ ? model_->output_count() : body(0).outputs().size(); }

Purity Submodel::purity() const { return model_ ? model_->purity() : RegionOp::purity(); }

void Submodel::rules(Solver& s, Ports in, Ports out) const {
  if (!model_) require_inputs(in);
  const Facts facts = model_ ? model_->infer(in.facts()) : results(0, arguments(in.facts()));
  for (size_t i = 0; i < facts.size(); ++i) s.equals(out[i], facts[i]);
}

std::unique_ptr<Kernel> Submodel::prepare(const Preparation& preparation) const {
  return model_ ? model_->prepare(preparation) : std::make_unique<SubmodelKernel>(*this, preparation);
}

OpPtr Submodel::rebuilt(Bodies bodies, Layout /*layout*/) const { return make_op<Submodel>(label_, *bodies.at(0)); }

}  // namespace tract::ops
