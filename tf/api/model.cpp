#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/ops/random_seed.h"
#include "core/runtime/runner.h"
#include "tf/api/tract/tract.h"
#include "tf/load.h"

namespace tract {
namespace {

std::vector<TensorInfo> describe(const Graph& graph, const std::vector<End>& ends) {
  std::vector<TensorInfo> infos;
  for (const End& end : ends) infos.push_back({end.name, graph.fact(end.outlet)});
  return infos;
}

}  // namespace

struct Runnable::Shared {
  Graph graph;
  PlanOptions options;
};

struct Context::Parts {
  Parts(const Runnable::Shared& shared, int threads)
      : session(threads), runner(shared.graph, shared.options, session) {}
  Session session;
  Runner runner;
};

Model Model::load(const std::string& path, const ModelOptions& options) {
  const auto file = tf::read_model(path, {options.signature, options.tags, options.checkpoint});
  Model model;
  model.graph_ = std::make_shared<const Graph>(tf::load(file, {options.inputs, options.outputs}).graph);
  return model;
}

Model& Model::set_input(const std::string& name, Fact fact) {
  std::vector<std::string> names;
  for (const End& input : graph_->inputs()) {
    if (names.emplace_back(input.name) != name && input.name + ":0" != name && input.name != name + ":0") continue;
    Graph changed = *graph_;
    changed.mutable_fact(input.outlet) = std::move(fact);
    graph_ = std::make_shared<const Graph>(std::move(changed));
    return *this;
  }
  fail<UsageError>("'{}' is not an input of the model; {}", name, suggest(name, names));
}

Graph Model::analysed() const {
  Graph graph = *graph_;
  analyse_with_symbols(graph);
  return graph;
}

std::vector<TensorInfo> Model::inputs() const { return describe(analysed(), graph_->inputs()); }

std::vector<TensorInfo> Model::outputs() const { return describe(analysed(), graph_->outputs()); }

Graph Model::decluttered() const {
  Graph graph = analysed();
  run_passes(graph, tf::pipeline().declutter);
  return graph;
}

Runnable Model::optimise() const {
  const Pipeline pipeline = tf::pipeline();
  Runnable runnable;
  runnable.shared_ =
      std::make_shared<const Runnable::Shared>(Runnable::Shared{decluttered(), {pipeline.declutter, pipeline.codegen}});
  return runnable;
}

Context Runnable::start(int threads) const { return {*this, threads}; }

Context::Context(const Runnable& runnable, int threads) : parts_(std::make_unique<Parts>(*runnable.shared_, threads)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

const Tensors& Context::run(const Tensors& inputs) { return parts_->runner.run(inputs); }

void Context::set_seed(int64_t seed) { ops::set_session_seed(parts_->session, seed); }

FrozenState Context::freeze() const { return parts_->session.variables; }

void Context::thaw(FrozenState frozen) { parts_->session.variables = std::move(frozen); }

}  // namespace tract
