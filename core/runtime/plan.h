#pragma once

#include "core/graph/graph.h"
#include "core/passes/plan_options.h"

namespace tract {

class Program;
struct Slot;
struct Step;

/// A program bound to sizes: a kernel for each step, and a place for each tensor. Immutable: any number of States
/// share one, on any threads.
class Plan {
 public:
  /// Compiles the graph for these inputs alone. `inputs` has a fact for each, and binds the graph's symbols. An input
  /// whose fact has a value is taken as constant. Nodes whose shapes stay unknown are prepared while they run.
  Plan(Graph graph, const Facts& inputs, PlanOptions options = {});

  /// Null if the program does not hold for these sizes. Kernels that `earlier` has for the same shapes are shared.
  static std::shared_ptr<const Plan> bind(std::shared_ptr<const Program> program, const Bindings& sizes,
                                          const Plan* earlier);

  const Program& program() const { return *program_; }
  /// As it is run.
  const Graph& graph() const;
  /// The memory of all tensors of known shape, laid out from their lifetimes.
  size_t arena_bytes() const { return arena_bytes_; }

 private:
  friend class State;
  struct PreparedStep {
    /// With its symbols bound.
    OpPtr op;
    /// Null for plain evaluation.
    std::shared_ptr<const Kernel> kernel;
  };

  Plan(std::shared_ptr<const Program> program, Facts bound_facts);
  const Fact& fact(const Slot& slot) const;
  PreparedStep prepare(const Step& step, const Bindings& sizes) const;
  void lay_out_arena();

  std::shared_ptr<const Program> program_;
  Facts bound_facts_;
  std::vector<PreparedStep> steps_;
  /// Of each buffer.
  std::vector<size_t> offsets_;
  size_t arena_bytes_ = 0;
};

/// All that changes while a plan runs: one per caller or stream.
class State {
 public:
  /// The session must outlive the state.
  State(std::shared_ptr<const Plan> plan, Session& session);
  State(State&&) noexcept;
  ~State();

  const Plan& plan() const;
  /// Moves on to another plan of the same program, and keeps its memory. The last outputs are lost.
  void rebind(std::shared_ptr<const Plan> plan);
  /// Whether one of these lies in memory that the next run overwrites.
  bool holds_any(const Tensors& values) const;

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

/// Null for plain evaluation.
std::unique_ptr<Kernel> prepare_kernel(const Op& op, const Facts& in, const Facts& out, const PlanOptions& options);

}  // namespace tract
