#include "core/model/runnable.h"

#include "core/model/model.h"
#include "core/model/stages.h"
#include "core/ops/state/random_seed.h"
#include "core/runtime/runner.h"

namespace tract {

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

Runnable Model::optimise() const {
  Runnable::Shared shared{analysed_graph()};
  shared.options = prepare_to_run(shared.graph, Stage::Optimize);
  Runnable runnable;
  runnable.shared_ = std::make_shared<const Runnable::Shared>(std::move(shared));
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
