#pragma once

#include <functional>

#include "core/graph/op.h"

// The long tail of ops, which no rewrite looks into, are definitions rather than classes.
namespace tract::ops {

using AxisMapper = std::function<AxisMap(size_t input, const Facts& in, const Facts& out)>;

/// For an op that works on each block of the last `count` axes of its first input alone. 0 is element by element.
AxisMapper mixes_last_axes(int count);
/// For an op that works element by element on all its inputs, after broadcasting.
AxisMapper broadcasts_inputs();

struct Definition {
  std::string name;
  /// All that `rules` and `eval` capture and the name does not tell. See `Op::attributes`.
  Attributes attributes;
  size_t outputs = 1;
  /// See `Op::axis_map`.
  AxisMapper axis_map;
  /// See `Op::moves`.
  bool moves_first_input = false;
  /// See `Op::updates_first_input`.
  bool updates_first_input = false;
  Purity purity = Purity::Pure;
  /// Runs the rules on the real tensors before each `eval`. For an op whose rules check values that its shapes do not
  /// depend on, since a plan cannot do that ahead.
  bool rules_check_values = false;

  std::function<void(Solver&, Ports, Ports)> rules;
  /// As `Op::eval`, but never called if all the outputs are known to be empty.
  std::function<void(const Tensors&, Tensors&)> eval;
  std::function<Dim(const Facts&, const Facts&)> multiply_adds;
};

class Defined final : public Op {
 public:
  explicit Defined(Definition definition) : definition(std::move(definition)) {}
  std::string name() const override { return definition.name; }
  Attributes attributes() const override { return definition.attributes; }
  size_t output_count() const override { return definition.outputs; }
  Purity purity() const override { return definition.purity; }
  void rules(Solver& s, Ports in, Ports out) const override { definition.rules(s, in, out); }
  void eval(const Tensors& in, Tensors& out) const override;
  bool moves(size_t input, size_t /*input_count*/) const override { return definition.moves_first_input && input == 0; }
  bool updates_first_input() const override { return definition.updates_first_input; }
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  std::optional<double> harmless_value(size_t /*input*/, const Facts& /*in*/) const override { return 0; }
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  const Definition definition;
};

OpPtr define(Definition definition);

// Rules that many ops share.

/// The port has that type and shape, in which dims may be unknown.
void expect(Solver& s, const Port& port, Type type, std::initializer_list<Dim> shape);
void expect_integers(Solver& s, const Port& port, std::optional<int> rank = {});
/// An integer scalar that counts something, so is not negative. Gives what is known of it.
Dim expect_count(Solver& s, const Port& port);
/// A vector of `count` integers. Gives what is known of them.
Dims expect_integer_vector(Solver& s, const Port& port, int64_t count);
/// `a` and `b` have the same dims, but for the last `a_tail` and `b_tail`.
void share_leading_axes(Solver& s, const Port& a, int a_tail, const Port& b, int b_tail);
/// `a` and `b` have the same dims, but for the first `a_head` and `b_head`.
void share_trailing_axes(Solver& s, const Port& a, int64_t a_head, const Port& b, int64_t b_head);
/// `whole` begins with all the dims of `head`.
void starts_with_axes(Solver& s, const Port& whole, const Port& head);

}  // namespace tract::ops
