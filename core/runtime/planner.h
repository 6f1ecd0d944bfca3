#pragma once

#include <mutex>

#include "core/runtime/plan.h"

namespace tract {

struct SizePattern;

/// Gives plans of one graph for inputs of any shapes. Safe to use from several threads.
///
/// It compiles a program for each pattern of sizes: which symbols are 1, and which are equal. Other sizes of that
/// pattern are only bound. The plan depends on the shapes alone, and never on what ran before.
class Planner {
 public:
  Planner(Graph graph, PlanOptions options);
  ~Planner();

  const Graph& graph() const { return graph_; }
  std::shared_ptr<const Plan> plan_for(const Facts& inputs) const;

 private:
  struct OpenProgram;
  struct FixedPlan {
    Facts inputs;
    std::shared_ptr<const Plan> plan;
  };

  /// Null if these inputs need a program of their own.
  std::shared_ptr<const Plan> bound_plan(const Facts& inputs) const;
  OpenProgram& program_for(const SizePattern& pattern) const;
  std::shared_ptr<const Plan> fixed_plan(const Facts& inputs) const;

  const Graph graph_;
  const PlanOptions options_;
  const bool has_open_sizes_;
  mutable std::mutex mutex_;
  /// The most recently used comes last in each.
  mutable std::vector<OpenProgram> programs_;
  mutable std::vector<FixedPlan> fixed_plans_;
};

}  // namespace tract
