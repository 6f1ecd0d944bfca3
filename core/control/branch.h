#pragma once

#include "core/control/region_op.h"

namespace tract::ops {

/// Whether it is a scalar other than zero and "", or a tensor of a higher rank that has elements.
bool is_true(const Tensor& predicate);

/// (selector, arguments...): runs one of its bodies, and gives that one's outputs.
class Branch : public RegionOp {
 public:
  enum class Kind {
    /// The first of two bodies if the selector is true, and otherwise the second.
    If,
    /// The body that the selector numbers, and the last one for any other number.
    Case,
  };

  Branch(Kind kind, Bodies bodies);
  std::string name() const override { return kind == Kind::If ? "If" : "Case"; }
  size_t output_count() const override { return body(0).outputs().size(); }
  void rules(Solver& s, Ports in, Ports out) const override;
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  OpPtr rebuilt(Bodies bodies, Layout layout) const override;
  std::string label(size_t body) const override;
  Dim iterations(size_t body, const Facts& in) const override;

  /// Nothing unless the selector is constant.
  std::optional<size_t> chosen(const Fact& selector) const;

  const Kind kind;
};

}  // namespace tract::ops
