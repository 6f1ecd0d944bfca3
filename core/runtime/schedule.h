#pragma once

#include "core/graph/graph.h"
#include "core/runtime/open_facts.h"

namespace tract {

/// Where a tensor lives during a run.
struct Slot {
  enum class Home { Constant, Arena, Heap };
  Home home = Home::Heap;
  /// The number of a buffer of the arena, or of a tensor on the heap.
  size_t place = 0;
  /// The graph's. If `open` is not `kClosed`, a plan has it bound.
  const Fact* fact = nullptr;
  int open = OpenFacts::kClosed;
};

struct Step {
  const Node* node = nullptr;
  std::vector<Slot> in, out;
  /// If not, the step is solved and prepared when its inputs arrive.
  bool is_prepared = false;
  /// A view that shares its input's memory, so that there is nothing to do.
  bool is_alias = false;
  /// Whether its op holds symbols, or bodies that may.
  bool needs_binding = false;
  /// An earlier step that gets the same kernel at all sizes, as the like steps of a model's layers do.
  std::optional<size_t> prepared_like;
  /// Whether it updates a carried input that nothing reads afterwards.
  bool updates_carried = false;
  /// The buffers, and the tensors on the heap, that nothing reads afterwards.
  std::vector<size_t> vacated, releases;
};

/// The steps of a graph in order, and a home and a lifetime for each tensor. None of it depends on the sizes.
struct Schedule {
  Schedule() = default;
  /// The graph must be compact, and outlive the schedule. Without `open_facts`, a symbol counts as an unknown dim.
  /// See `PlanOptions::carried`.
  Schedule(const Graph& graph, OpenFacts* open_facts, size_t carried);

  std::vector<Step> steps;
  std::vector<Slot> inputs, outputs;
  size_t buffers = 0;
  size_t heap_tensors = 0;
};

}  // namespace tract
