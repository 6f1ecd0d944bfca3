#include "core/control/list_arithmetic.h"

#include "core/control/list.h"
#include "core/graph/infer.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/math/binary.h"

namespace tract::ops {
namespace {

Tensor zeros_like_value(const Tensor& x) {
  if (x.type() != Type::Variant) return Tensor::zeros(x.type(), x.shape());
  List list = List::in(x);
  for (int64_t i = 0; i < list.size(); ++i) {
    if (list.is_set(i)) list.set(i, zeros_like_value(list.get(i, list.declared())));
  }
  return list.handle();
}

Tensor sum_of_values(const Tensor& x, const Tensor& y) {
  if (x.type() != Type::Variant) return evaluate(Binary(BinaryFn::Add, Operands::SameShape), {x, y})[0];
  List sum = List::in(x);
  const List& other = List::in(y);
  if (sum.size() != other.size()) fail("it cannot add lists of {} and {} items", sum.size(), other.size());
  for (int64_t i = 0; i < sum.size(); ++i) {
    if (!other.is_set(i)) continue;
    const Tensor term = other.get(i, other.declared());
    sum.set(i, sum.is_set(i) ? sum_of_values(sum.get(i, sum.declared()), term) : term);
  }
  return sum.handle();
}

}  // namespace

OpPtr list_zeros_like() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::Variant);
    const Dim length = list_length(*in[0]);
    s.equals(out[0], is_blank_list(*in[0]) ? blank_list_fact(length) : list_fact(length, list_item(*in[0])));
  };
  return define({.name = "ListZerosLike", .rules = rules, .eval = [](const Tensors& in, Tensors& out) {
                   out[0] = zeros_like_value(in[0]);
                 }});
}

OpPtr list_sum() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Port& list : {in[0], in[1], out[0]}) expect(s, list, Type::Variant, {});
    s.equals(out[0], either_value(as_list_like(*in[0], *in[1]), as_list_like(*in[1], *in[0])));
  };
  return define({.name = "ListSum", .rules = rules, .eval = [](const Tensors& in, Tensors& out) {
                   out[0] = sum_of_values(in[0], in[1]);
                 }});
}

OpPtr list_item_shape(Type type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::Variant);
    s.equals(out[0].type, type);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const std::optional<Dims>& shape = List::in(in[0]).declared().shape;
    Ints sizes;
    for (const Dim& dim : shape.value_or(Dims{})) sizes.push_back(dim.integer().value_or(-1));
    out[0] = shape ? vector_of(type, sizes) : Tensor::filled(type, {}, -1);
  };
  return define({.name = "ListItemShape", .attributes = {{"type", type}}, .rules = rules, .eval = eval});
}

}  // namespace tract::ops
