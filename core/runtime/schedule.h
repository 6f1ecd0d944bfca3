#pragma once

#include "core/runtime/plan.h"

namespace tract {

/// Where a tensor lives during a run.
struct Slot {
  enum class Home { Constant, Arena, Heap };
  Home home = Home::Heap;
  /// An offset in the arena, or an index among the heap's tensors.
  size_t place = 0;
  const Fact* fact = nullptr;
};

struct Step {
  const Node* node = nullptr;
  std::vector<Slot> in, out;
  /// If not, the step is solved and prepared when its inputs arrive.
  bool is_prepared = false;
  /// A view that shares its input's memory, so that there is nothing to do.
  bool is_alias = false;
  /// Null for plain evaluation.
  std::unique_ptr<Kernel> kernel;
  /// The heap tensors that nothing reads afterwards.
  std::vector<size_t> releases;
};

/// The steps of a graph in order, and a home for each tensor.
struct Schedule {
  /// The graph must be compact, and outlive the schedule.
  Schedule(const Graph& graph, const PlanOptions& options);

  std::vector<Step> steps;
  std::vector<Slot> inputs, outputs;
  size_t arena_bytes = 0;
  size_t heap_tensors = 0;
};

/// Null for plain evaluation.
std::unique_ptr<Kernel> prepare_kernel(const Op& op, const Facts& in, const Facts& out, const PlanOptions& options);

}  // namespace tract
