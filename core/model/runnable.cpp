#include "core/model/runnable.h"

#include <algorithm>
#include "core/cpu/ops/fused_layer.h"
#include "core/graph/bodies.h"
#include "core/model/context_session.h"
#include "core/model/model.h"
#include "core/model/stages.h"
#include "core/ops/state/random_seed.h"
#include "core/ops/state/variable.h"
#include "core/runtime/planner.h"
#include "core/runtime/runner.h"

namespace tract {

struct Runnable::Shared {
  std::shared_ptr<const Planner> planner;
  RunOptions options;
  InputOrder inputs;
  NameIndex outputs;
};

struct Context::Parts {
  Parts(std::shared_ptr<const Runnable::Shared> runnable, std::shared_ptr<ContextSession> own_session)
      : model(std::move(runnable)), session(std::move(own_session)), runner(model->planner, *session) {}

  std::shared_ptr<const Runnable::Shared> model;
  std::shared_ptr<ContextSession> session;
  Runner runner;
  Tensors ordered_inputs;
};

Runnable Model::optimise(const RunOptions& run) const {
  if (run.pulse) fail<UsageError>("optimise() is for whole inputs; pulse() makes a model that streams");
  return Runnable::of(analysed_graph(), run.with_defaults(options.limits, options.op_seed), this);
}

Runnable Runnable::of(Graph graph, const RunOptions& options, const Model* model) {
  const OptionScope scope = options.in_force();
  const kernels::IsaScope isa(options.isa);
  if (model) options.arithmetic().check(graph);
  PlanOptions plan_options = prepare_to_run(graph, options.stage.value_or(Stage::Optimize), options.arithmetic());
  Shared shared{std::make_shared<const Planner>(std::move(graph), std::move(plan_options)), options};
  if (model) {
    shared.inputs = InputOrder(*model);
    shared.outputs = NameIndex::of_outputs(*model);
  }
  Runnable runnable;
  runnable.shared_ = std::make_shared<const Shared>(std::move(shared));
  return runnable;
}

Context Runnable::start(const RunOptions& options) const {
  return {*this, ContextSession::start(options, shared_->options)};
}

Context Runnable::start(int threads) const { return start(RunOptions{.threads = threads}); }

bool Runnable::has_state() const {
  const auto keeps_state = [](const Graph& graph) {
    return std::ranges::any_of(graph.order(), [&](NodeId id) {
      const Node& node = graph.node(id);
      return node.op->purity() == Purity::Varying || node.as<ops::WriteVariable>();
    });
  };
  const Graph& graph = shared_->planner->graph();
  return keeps_state(graph) || std::ranges::any_of(graph.order(), [&](NodeId id) {
           const Op& op = *graph.node(id).op;
           return op.purity() != Purity::Pure &&
                  std::ranges::any_of(nested_bodies(op), [&](const auto& body) { return keeps_state(*body); });
         });
}

Context::Context(const Runnable& runnable, std::shared_ptr<ContextSession> session)
    : parts_(std::make_unique<Parts>(runnable.shared_, std::move(session))) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

Runner& Context::runner() { return parts_->runner; }

const Tensors& Context::run(const Tensors& inputs) {
  const OptionScope scope = parts_->session->options.in_force();
  return parts_->runner.state_for(inputs).run_in_place(inputs);
}

NamedOutputs Context::run_named(const NamedInputs& inputs) {
  parts_->model->inputs.arrange(inputs, parts_->ordered_inputs);
  const Tensors& outputs = run(parts_->ordered_inputs);
  std::ranges::fill(parts_->ordered_inputs, Tensor());
  return {parts_->model->outputs, outputs};
}

void Context::observe(Observer* observer) { parts_->session->observer = observer; }

void Context::set_seed(int64_t seed) { ops::set_session_seed(*parts_->session, seed); }

FrozenState Context::freeze() const { return parts_->session->variables; }

void Context::thaw(FrozenState frozen) { parts_->session->variables = std::move(frozen); }

bool is_partial_result(const Node& node, const Tensors& in) {
  const auto* layer = node.as<ops::FusedLayer>();
  return layer && layer->is_unfinished(Fact::like(in.back()));
}

}  // namespace tract
