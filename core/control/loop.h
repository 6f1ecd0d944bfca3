#pragma once

#include "core/control/region_op.h"

namespace tract::ops {

/// (carried..., invariants...): while the condition holds of them, replaces the carried values by the body's outputs.
/// Gives their last values. A loop and those nested in it may take `Session::max_iterations` in all.
class While : public RegionOp {
 public:
  static constexpr size_t kCondition = 0, kBody = 1;

  While(std::shared_ptr<const Graph> condition, const std::shared_ptr<const Graph>& body);
  std::string name() const override { return "While"; }
  size_t output_count() const override { return layout.carried; }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  OpPtr rebuilt(Bodies bodies, Layout layout) const override;
  std::string label(size_t body) const override { return body == kCondition ? "condition" : "body"; }
  Dim iterations(size_t body, const Facts& in) const override;
  Facts arguments(const Facts& in) const override;

  /// Whether the condition holds at the start, where these inputs tell.
  std::optional<bool> is_entered(const Facts& in) const;

  /// A carried value that goes up by one, and stays below a bound.
  struct Limit {
    size_t counter;
    /// In the condition's graph: a constant, or an invariant input.
    Outlet bound;
  };
  /// Empty unless the condition is just that all these hold.
  std::vector<Limit> limits() const;
  /// Whether the body adds one to that carried value.
  bool counts_up(size_t carried) const;
  /// How many steps a counter is below its bound at the start. It may be negative.
  Dim distance(const Limit& limit, const Facts& in) const;
};

/// Adds a While, and gives the last value of each output of `body`. Those that it only passes on become invariants.
Outlets add_loop(Builder& b, Graph condition, Graph body, const Outlets& inputs);

}  // namespace tract::ops
