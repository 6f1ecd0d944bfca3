#pragma once

#include "core/graph/graph.h"

namespace tract::ops {

/// An op that holds graphs. Its inputs are its selectors and then its arguments, and every body takes all the
/// arguments. Nothing that is learnt inside a body flows out backwards, since the body may never run.
class RegionOp : public Op {
 public:
  /// How many inputs there are of each kind, in this order. All the others are invariant.
  struct Layout {
    /// Read by the op alone, such as a predicate.
    size_t selectors = 0;
    /// Replaced by the first results of each iteration.
    size_t carried = 0;
    /// Seen a frame at a time.
    size_t scanned = 0;
  };

  ~RegionOp() override;

  Bodies bodies() const final { return bodies_; }
  OpPtr with_bodies(Bodies bodies) const final { return rebuilt(std::move(bodies), layout); }
  Purity purity() const override { return purity_; }
  bool has_eval() const final { return false; }
  /// Of the bodies, times their iterations.
  Dim multiply_adds(const Facts& in, const Facts& out) const override;
  Tensors parameters() const final;

  virtual OpPtr rebuilt(Bodies bodies, Layout layout) const = 0;
  /// "then", "condition".
  virtual std::string label(size_t body) const = 0;
  /// How often a body runs, where that is known.
  virtual Dim iterations(size_t body, const Facts& in) const = 0;
  /// What holds of the bodies' inputs whenever they run.
  virtual Facts arguments(const Facts& in) const;

  const Graph& body(size_t index) const { return *bodies_[index]; }
  /// A copy with the facts that follow from these inputs of the op. A node that conflicts is left without facts.
  Graph solved_body(size_t index, const Facts& in) const;

  const Layout layout;

 protected:
  RegionOp(Bodies bodies, Layout layout);

  /// The facts of a body's outputs. A conflict inside it is thrown.
  Facts results(size_t body, const Facts& arguments) const;
  void require_inputs(Ports in) const;

 private:
  struct Memo;
  Bodies bodies_;
  Purity purity_ = Purity::Pure;
  std::unique_ptr<Memo> memo_;
};

/// Null for any other op.
inline const RegionOp* as_region_op(const Op& op) {
  return op.has_eval() ? nullptr : dynamic_cast<const RegionOp*>(&op);
}

/// `reinfer`, except that a node that conflicts is left with no facts.
void reinfer_tolerantly(Graph& graph, const Facts& inputs);

/// What `outlet` is, behind any Identity nodes.
Outlet skip_identities(const Graph& graph, Outlet outlet);
/// Which of the graph's inputs it is, behind any Identity nodes.
std::optional<size_t> input_position(const Graph& graph, Outlet outlet);

}  // namespace tract::ops
