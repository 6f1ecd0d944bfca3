#pragma once

#include "core/graph/graph.h"
#include "core/passes/plan_options.h"
#include "core/runtime/schedule.h"
#include "core/runtime/size_checks.h"

namespace tract {

/// What a program may take for granted of its inputs' symbols.
struct SizePattern {
  auto operator<=>(const SizePattern&) const = default;

  Bindings fixed;
  /// From a symbol to another of the same size.
  std::map<std::string, std::string> equal;
};

/// A graph that is simplified, fused and put in order. Immutable: plans for any sizes share it, on any threads.
class Program {
 public:
  /// For these very inputs. One whose fact has a value is taken as constant.
  Program(Graph graph, const Facts& inputs, PlanOptions options);
  /// For all inputs that fit the pattern. The symbols that it leaves stay open.
  Program(Graph graph, const SizePattern& pattern, PlanOptions options);
  Program(const Program&) = delete;

  Graph graph;
  PlanOptions options;
  OpenFacts open_facts;
  SizeChecks size_checks;
  Schedule schedule;

 private:
  void lower();
};

}  // namespace tract
