#pragma once

#include "core/ops/build.h"

namespace tract::onnx {

using ops::BinaryFn;
using ops::ReduceFn;
using ops::UnaryFn;

class Operand;

/// A tensor in the making. It lets an importer read like the standard's formula: `(x - mean) / deviation`.
class Term {
 public:
  Term(Builder& builder, Outlet outlet) : builder_(&builder), outlet_(outlet) {}
  operator Outlet() const { return outlet_; }
  Builder& builder() const { return *builder_; }
  /// A copy, since a builder's references do not last.
  Fact fact() const { return builder_->fact(outlet_); }

  // Each of these throws `ops::NotYetKnown` if the facts do not tell, which defers the node.
  Type type() const;
  int rank() const;
  /// Counted from the start.
  int axis(int64_t axis) const { return resolve_axis(axis, rank()); }
  int64_t dim(int64_t axis) const;
  Tensor value() const;
  Ints ints() const { return value().ints(); }
  /// Of a tensor with one element.
  int64_t integer() const;

  /// The first output of `op`, on this and `others`.
  Term then(OpPtr op, const Outlets& others = {}) const;
  Term apply(UnaryFn fn) const;
  Term apply(BinaryFn fn, const Operand& other) const;
  Term clamp(const Operand& low, const Operand& high) const;
  /// This is the condition. At least one of the choices is a tensor.
  Term select(const Operand& yes, const Operand& no) const;
  Term cast(Type to) const;
  /// A scalar of the same type.
  Term constant(double number) const;
  Term reduce(ReduceFn fn, const Ints& axes, bool keep_dims = true) const;
  Term matmul(Outlet other, bool transposes_other = false) const;

  /// As a vector of i64.
  Term shape() const;
  /// As an i64 scalar.
  Term size(int64_t axis) const;
  /// One size may be -1.
  Term reshape(const std::vector<Operand>& sizes) const;
  Term reshape_to(Outlet shape) const;
  Term broadcast_to(Outlet shape) const;
  Term scalar() const;
  Term unsqueeze(int64_t axis) const;
  /// With that many more axes of size 1 at the end.
  Term append_axes(int64_t count) const;
  Term squeeze(int64_t axis) const;
  Term transpose(const Ints& order) const;
  Term move_axis(int64_t from, int64_t to) const;
  Term reverse(int64_t axis) const;
  /// Negative bounds count from the end.
  Term slice(int64_t axis, const Operand& begin, const Operand& end, int64_t step = 1) const;
  /// One position, without its axis.
  Term at(int64_t axis, int64_t index) const;
  /// No index may be negative.
  Term gather(Outlet indices, int64_t axis = 0) const;
  /// Into equal parts.
  std::vector<Term> split(int64_t axis, size_t parts) const;

 private:
  Builder* builder_;
  Outlet outlet_;
};

using Terms = std::vector<Term>;

/// A term, or a number that takes the type of what it meets.
class Operand {
 public:
  Operand(Term term) : term_(term) {}
  Operand(double number) : real_(number) {}
  template <std::integral T>
  Operand(T number) : integer_(int64_t(number)) {}

  Term beside(const Term& other) const { return term_ ? *term_ : as(other.builder(), other.type()); }
  Term as(Builder& builder, Type type) const;
  const std::optional<Term>& term() const { return term_; }
  int64_t number() const { return integer_ ? *integer_ : int64_t(real_); }

 private:
  std::optional<Term> term_;
  std::optional<int64_t> integer_;
  double real_ = 0;
};

/// The `end` of a slice that takes the rest.
inline constexpr int64_t kToTheEnd = INT64_MAX;

// One side at least is a term.
Term operator+(const Operand& a, const Operand& b);
Term operator-(const Operand& a, const Operand& b);
Term operator*(const Operand& a, const Operand& b);
Term operator/(const Operand& a, const Operand& b);
Term operator-(const Term& x);

Term concat(const Terms& parts, int64_t axis);
Term stack(const Terms& parts, int64_t axis);
/// A vector of i64, from scalars.
Term vector_of(Builder& builder, const std::vector<Operand>& elements);
/// 0, 1, 2... up to an i64 scalar.
Term count_up_to(const Term& count);
/// `begin`, `begin` + 1... up to `end`.
Ints axes_between(int64_t begin, int64_t end);

}  // namespace tract::onnx
