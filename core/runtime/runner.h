#pragma once

#include "core/runtime/plan.h"

namespace tract {

/// Runs a graph on inputs of any shapes, keeping plans for the most recent ones.
class Runner {
 public:
  /// The session must outlive the runner.
  Runner(Graph graph, PlanOptions options, Session& session);
  Runner(std::shared_ptr<const Graph> graph, PlanOptions options, Session& session);
  ~Runner();

  const Graph& graph() const { return *graph_; }
  /// Valid until the next call.
  State& state_for(const Tensors& inputs);
  /// The outputs are valid until the next call.
  const Tensors& run(const Tensors& inputs) { return state_for(inputs).run(inputs); }

 private:
  struct Entry;
  std::shared_ptr<const Graph> graph_;
  PlanOptions options_;
  Session& session_;
  /// The most recently used comes last.
  std::vector<std::unique_ptr<Entry>> cache_;
};

/// One run, with outputs that may be kept.
Tensors run_once(const Graph& graph, const Tensors& inputs, const PlanOptions& options = {});

}  // namespace tract
