#pragma once

#include "core/runtime/plan.h"

namespace tract {

class Planner;

/// Runs a graph on inputs of any shapes. A shape that comes back keeps a state of its own; passing ones share memory.
class Runner {
 public:
  /// The session must outlive the runner.
  Runner(Graph graph, PlanOptions options, Session& session);
  Runner(std::shared_ptr<const Planner> planner, Session& session);
  ~Runner();

  const Graph& graph() const;
  /// Valid until the next call.
  State& state_for(const Tensors& inputs);
  /// The outputs are valid until the next call.
  const Tensors& run(const Tensors& inputs) { return state_for(inputs).run(inputs); }

 private:
  struct Entry;
  std::unique_ptr<State> spare_state(const Program& program, const Tensors& inputs);

  std::shared_ptr<const Planner> planner_;
  Session& session_;
  /// The most recently used comes last.
  std::vector<Entry> recent_;
};

/// One run, with outputs that may be kept.
Tensors run_once(const Graph& graph, const Tensors& inputs, const PlanOptions& options = {});

}  // namespace tract
