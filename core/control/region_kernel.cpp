#include "core/control/region_kernel.h"

#include "core/passes/readers.h"

namespace tract::ops {
namespace {

class RegionState : public KernelState {
 public:
  RegionState(const std::deque<BodyPlan>& plans, Session& session)
      : plans_(plans), session_(session), bodies_(plans.size()) {}

  RunningBody& body(size_t index) {
    if (!bodies_[index]) bodies_[index] = std::make_unique<RunningBody>(plans_[index], session_);
    return *bodies_[index];
  }

  void freeze(const std::string& key, FrozenState& frozen) const override {
    for (size_t i = 0; i < bodies_.size(); ++i) {
      if (bodies_[i]) bodies_[i]->state.freeze(frozen, prefix(key, i));
    }
  }

  void thaw(const std::string& key, const FrozenState& frozen) override {
    for (size_t i = 0; i < bodies_.size(); ++i) {
      const auto first = frozen.lower_bound(prefix(key, i));
      if (first != frozen.end() && first->first.starts_with(prefix(key, i))) {
        body(i).state.thaw(frozen, prefix(key, i));
      } else {
        bodies_[i].reset();  // it keeps nothing, or had not run yet
      }
    }
  }

 private:
  static std::string prefix(const std::string& key, size_t body) { return fmt::format("{}/{}/", key, body); }

  const std::deque<BodyPlan>& plans_;
  Session& session_;
  std::vector<std::unique_ptr<RunningBody>> bodies_;
};

}  // namespace

BodyPlan::BodyPlan(std::shared_ptr<const Graph> body, Facts arguments, PlanOptions options)
    : body_(std::move(body)), arguments_(std::move(arguments)), options_(std::move(options)) {}

std::shared_ptr<const Plan> BodyPlan::get() const {
  const std::lock_guard lock(mutex_);
  if (!plan_) plan_ = std::make_shared<const Plan>(with_unnamed_outputs(*body_), arguments_, options_);
  return plan_;
}

RunningBody::RunningBody(const BodyPlan& plan, Session& session) : state(plan.get(), session) {
  const Graph& graph = state.plan().graph();
  for (const NamedOutlet& end : graph.inputs()) {
    const Fact& fact = graph.fact(end.outlet);
    Tensor& tensor = state.input(inputs_.size());
    Input& input = inputs_.emplace_back();
    if (fact.value || graph.uses(end.outlet) == 0) continue;
    input = {&tensor, fact.is_fixed() && is_plain(*fact.type) ? tensor.mutable_data() : nullptr};
  }
}

void RunningBody::feed(size_t begin, size_t end, const Tensors& values, size_t first) {
  for (size_t i = begin; i < end; ++i) {
    const auto [tensor, memory] = inputs_[i];
    if (memory) {
      tensor->assign(values[first + i - begin]);
    } else if (tensor) {
      *tensor = values[first + i - begin].owned();
    }
  }
}

RegionKernel::RegionKernel(const RegionOp& op, const Preparation& preparation) {
  const Facts arguments = op.arguments(preparation.in);
  PlanOptions options = preparation.options;
  options.carried = op.layout.carried;
  for (auto& body : op.bodies()) plans_.emplace_back(std::move(body), arguments, options);
}

std::unique_ptr<KernelState> RegionKernel::make_state(Session& session) const {
  return std::make_unique<RegionState>(plans_, session);
}

RunningBody& RegionKernel::body(KernelState* state, size_t index) {
  return static_cast<RegionState*>(state)->body(index);
}

void RegionKernel::give(const Call& call, const Tensors& values) {
  for (size_t i = 0; i < call.out.size(); ++i) {
    Tensor& out = call.out[i];
    if (out && out.type() == values[i].type() && out.shape() == values[i].shape()) {
      out.assign(values[i]);
    } else {
      out = values[i];
    }
  }
}

}  // namespace tract::ops
