#pragma once

#include "core/graph/graph.h"
#include "core/passes/plan_options.h"

namespace tract {

/// A graph made ready to run on inputs of given shapes. Immutable: any number of States share one, on any threads.
class Plan {
 public:
  /// `inputs` has a fact per input of the graph, and binds the graph's symbols. An input whose fact has a value is
  /// taken as constant. Nodes whose shapes stay unknown are solved and prepared while they run.
  Plan(Graph graph, const Facts& inputs, PlanOptions options = {});
  ~Plan();

  /// As it is run, with the facts that follow from the inputs.
  const Graph& graph() const { return graph_; }
  /// The memory of all tensors of fixed shape, laid out from their lifetimes.
  size_t arena_bytes() const;

 private:
  friend class State;
  Graph graph_;
  PlanOptions options_;
  std::unique_ptr<struct Schedule> schedule_;
};

/// All that changes while a plan runs: one per caller or stream.
class State {
 public:
  /// The session must outlive the state.
  State(std::shared_ptr<const Plan> plan, Session& session);
  State(State&&) noexcept;
  ~State();

  const Plan& plan() const;

  /// The outputs are valid until the next call, and never share memory with an input of fixed shape.
  const Tensors& run(const Tensors& inputs);
  /// The same, but reads inputs of fixed shape and plain type where they lie. It never writes to them.
  const Tensors& run_in_place(const Tensors& inputs);

  /// The tensor that `run()` reads as an input. Fill one of fixed shape and plain type in place; assign any other.
  Tensor& input(size_t index);
  const Tensors& run();

  /// A copy of what the kernels keep between runs, with `prefix` before each key. The session's variables are apart.
  void freeze(FrozenState& frozen, const std::string& prefix = {}) const;
  void thaw(const FrozenState& frozen, const std::string& prefix = {});

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

}  // namespace tract
