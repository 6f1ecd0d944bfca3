#include "onnx/import/term.h"

#include <algorithm>
#include <numeric>

#include "core/base/limits.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/select.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/deferred.h"
#include "core/ops/math/matmul.h"

namespace tract::onnx {
namespace {

template <class T>
T known(const std::optional<T>& part, std::string_view what) {
  if (!part) fail<ops::NotYetKnown>("the {} of an input is not known", what);
  return *part;
}

Term combine(BinaryFn fn, const Operand& a, const Operand& b) {
  return (a.term() ? *a.term() : a.beside(b.term().value())).apply(fn, b);
}

// x[..., begin:end:step, ...] on one axis. Behind an ellipsis, the entries count from the last axis.
Term subscript(const Term& x, int64_t axis, const Operand& begin, const Operand& end, int64_t step, bool shrinks) {
  if (axis < -kMaxRank || axis >= kMaxRank) fail("axis {} is out of range", axis);
  const int64_t count = axis < 0 ? 1 - axis : axis + 1, entry = axis < 0 ? 1 : axis, own = int64_t{1} << entry;
  const int64_t ellipsis = axis < 0, others = ((int64_t{1} << count) - 1) & ~own & ~ellipsis;
  const auto entries = [&](const Operand& chosen, int64_t usual) {
    std::vector<Operand> all(count, usual);
    all[entry] = chosen;
    return vector_of(x.builder(), all);
  };
  return x.then(make_op<ops::StridedSlice>(ops::StridedSlice::Masks{others, others, ellipsis, 0, shrinks ? own : 0}),
                {entries(begin, 0), entries(end, 0), entries(step, 1)});
}

}  // namespace

Type Term::type() const { return known(builder_->fact(outlet_).type, "type"); }

int Term::rank() const { return known(builder_->fact(outlet_).rank(), "rank"); }

int64_t Term::dim(int64_t position) const { return known(fact().dim(axis(position)).integer(), "shape"); }

Tensor Term::value() const {
  const Tensor& tensor = builder_->fact(outlet_).value;
  return known(tensor ? std::optional(tensor) : std::nullopt, "value");
}

int64_t Term::integer() const {
  const Ints all = ints();
  if (all.size() != 1) fail("it needs one integer and gets {}", fact().to_string());
  return all[0];
}

Term Term::then(OpPtr op, const Outlets& others) const {
  Outlets inputs = {outlet_};
  inputs.insert(inputs.end(), others.begin(), others.end());
  return {*builder_, builder_->add(std::move(op), std::move(inputs))};
}

Term Term::apply(UnaryFn fn) const { return then(make_op<ops::Unary>(fn)); }

Term Term::apply(BinaryFn fn, const Operand& other) const {
  return then(make_op<ops::Binary>(fn), {other.beside(*this)});
}

Term Term::clamp(const Operand& low, const Operand& high) const {
  return apply(BinaryFn::Maximum, low).apply(BinaryFn::Minimum, high);
}

Term Term::select(const Operand& yes, const Operand& no) const {
  const Term& typed = yes.term() ? *yes.term() : no.term().value();
  return then(make_op<ops::Select>(), {yes.beside(typed), no.beside(typed)});
}

Term Term::cast(Type to) const { return {*builder_, ops::cast(*builder_, outlet_, to)}; }

Term Term::constant(double number) const { return Operand(number).beside(*this); }

Term Term::reduce(ReduceFn fn, const Ints& axes, bool keep_dims) const {
  return {*builder_, ops::reduce(*builder_, fn, outlet_, axes, keep_dims)};
}

Term Term::matmul(Outlet other, bool transposes_other) const {
  return then(make_op<ops::MatMul>(false, transposes_other), {other});
}

Term Term::shape() const { return then(make_op<ops::ShapeOf>(ops::ShapeQuestion::Shape, Type::I64)); }

Term Term::size(int64_t position) const { return shape().at(0, position); }

Term Term::reshape(const std::vector<Operand>& sizes) const { return reshape_to(vector_of(*builder_, sizes)); }

Term Term::reshape_to(Outlet sizes) const { return then(make_op<ops::Reshape>(), {sizes}); }

Term Term::broadcast_to(Outlet sizes) const { return then(make_op<ops::BroadcastTo>(), {sizes}); }

Term Term::scalar() const { return builder_->fact(outlet_).rank() == 0 ? *this : reshape({}); }

Term Term::unsqueeze(int64_t position) const { return {*builder_, ops::expand_dims(*builder_, outlet_, position)}; }

Term Term::append_axes(int64_t count) const {
  Term wider = *this;
  for (int64_t i = 0; i < std::min<int64_t>(count, kMaxRank + 1); ++i) wider = wider.unsqueeze(-1);
  return wider;
}

Term Term::squeeze(int64_t position) const { return then(make_op<ops::Squeeze>(Ints{position})); }

Term Term::transpose(const Ints& order) const { return {*builder_, ops::transpose(*builder_, outlet_, order)}; }

Term Term::move_axis(int64_t from, int64_t to) const {
  if (from == to || axis(from) == axis(to)) return *this;
  Ints order = axes_between(0, rank());
  order.erase(order.begin() + axis(from));
  order.insert(order.begin() + axis(to), axis(from));
  return transpose(order);
}

Term Term::reverse(int64_t position) const { return then(make_op<ops::Reverse>(), {builder_->ints({position})}); }

Term Term::slice(int64_t position, const Operand& begin, const Operand& end, int64_t step) const {
  return subscript(*this, position, begin, end, step, false);
}

Term Term::at(int64_t position, int64_t index) const { return subscript(*this, position, index, 0, 1, true); }

Term Term::gather(Outlet indices, int64_t position) const {
  return then(make_op<ops::Gather>(), {indices, builder_->constant(Type::I32, double(position))});
}

Terms Term::split(int64_t position, size_t parts) const {
  Terms terms;
  const Outlet along = builder_->constant(Type::I32, double(position));
  for (const Outlet part : builder_->add_all(make_op<ops::Split>(parts), {outlet_, along}))
    terms.emplace_back(*builder_, part);
  return terms;
}

Term Operand::as(Builder& builder, Type type) const {
  if (term_) return term_->cast(type);
  return {builder, builder.constant((integer_ ? Tensor::scalar(*integer_) : Tensor::scalar(real_)).cast(type))};
}

Term operator+(const Operand& a, const Operand& b) { return combine(BinaryFn::Add, a, b); }
Term operator-(const Operand& a, const Operand& b) { return combine(BinaryFn::Sub, a, b); }
Term operator*(const Operand& a, const Operand& b) { return combine(BinaryFn::Mul, a, b); }
Term operator/(const Operand& a, const Operand& b) { return combine(BinaryFn::Div, a, b); }
Term operator-(const Term& x) { return x.apply(UnaryFn::Neg); }

Term concat(const Terms& parts, int64_t axis) {
  Builder& builder = parts.at(0).builder();
  return {builder, ops::concat(builder, {parts.begin(), parts.end()}, axis)};
}

Term stack(const Terms& parts, int64_t axis) {
  return parts.at(0).then(make_op<ops::Pack>(axis), {parts.begin() + 1, parts.end()});
}

Term vector_of(Builder& builder, const std::vector<Operand>& elements) {
  if (std::ranges::none_of(elements, [](const Operand& element) { return element.term().has_value(); })) {
    Ints numbers;
    for (const Operand& element : elements) numbers.push_back(element.number());
    return {builder, builder.constant(Tensor::of<int64_t>({std::ssize(numbers)}, numbers))};
  }
  Terms terms;
  for (const Operand& element : elements) terms.push_back(element.as(builder, Type::I64));
  return stack(terms, 0);
}

Term count_up_to(const Term& count) {
  Builder& builder = count.builder();
  return Operand(0).as(builder, Type::I64).then(make_op<ops::Range>(), {count, builder.constant(Type::I64, 1)});
}

Ints axes_between(int64_t begin, int64_t end) {
  Ints axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

}  // namespace tract::onnx
