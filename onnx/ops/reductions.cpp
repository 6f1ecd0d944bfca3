#include "core/ops/array/search.h"
#include "core/ops/math/linear_algebra.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

class Reduction {
 public:
  explicit Reduction(const Import& node) : keeps_dims_(node.attrs.flag("keepdims", true)), axes_(axes_of(node)) {}

  Term of(ReduceFn fn, const Term& x) const { return x.then(make_op<ops::Reduce>(fn, keeps_dims_), {axes_}); }

  Term extreme(const Term& x, bool greatest) const {
    if (x.fact().type == Type::Bool) return of(greatest ? ReduceFn::Any : ReduceFn::All, x);
    return of(greatest ? ReduceFn::Max : ReduceFn::Min, x);
  }

  Term log_sum_exp(const Term& x) const {
    const auto finite = [](const Term& peak) { return peak.apply(IsFinite).select(peak, 0); };
    const Term peak = finite(x.then(make_op<ops::Reduce>(ReduceFn::Max, true), {axes_}));
    return of(ReduceFn::Sum, (x - peak).apply(Exp)).apply(Log) + of(ReduceFn::Max, peak);
  }

 private:
  static Term axes_of(const Import& node) {
    const std::optional<Term> listed = node.ints_in(1, "axes");
    const bool none_means_none = node.attrs.flag("noop_with_empty_axes");
    if (listed && (listed->rank() == 0 || none_means_none || listed->dim(0) > 0)) return *listed;
    return node.ints(none_means_none ? Ints() : axes_between(0, node.input(0).rank()));
  }

  bool keeps_dims_;
  Term axes_;
};

// Integers take the way through f64.
Term in_floats(const Term& x, FunctionRef<Term(const Term&)> apply) {
  return is_float(x.type()) ? apply(x) : apply(x.cast(Type::F64)).cast(x.type());
}

Term position_of_extreme(const Term& x, int64_t axis, bool greatest) {
  return x.then(make_op<ops::ArgExtreme>(greatest, Type::I64), {x.builder().constant(Type::I32, double(axis))});
}

Terms import_arg_extreme(const Import& node, bool greatest) {
  const Term x = node.input(0);
  const int64_t axis = node.attrs.integer("axis", 0);
  const Term found = node.attrs.flag("select_last_index")
                         ? x.size(axis) - 1 - position_of_extreme(x.reverse(axis), axis, greatest)
                         : position_of_extreme(x, axis, greatest);
  return {node.attrs.flag("keepdims", true) ? found.unsqueeze(axis) : found};
}

Terms import_top_k(Import& node) {
  node.attrs.ignore({"sorted"});  // any order is allowed without it
  const int64_t axis = node.attrs.integer("axis", -1);
  const bool largest = node.attrs.flag("largest", true);
  const auto ranked = [&](const Term& x) { return largest ? x : x.apply(is_float(x.type()) ? Neg : Invert); };
  const std::optional<Term> count = node.ints_in(1, "k");
  if (!count) fail("it lacks the count 'k'");
  const Terms best =
      node.add_all(ops::top_k({}, Type::I64), {ranked(node.input(0).move_axis(axis, -1)), count->scalar()});
  return {ranked(best[0]).move_axis(-1, axis), best[1].move_axis(-1, axis)};
}

Terms import_running_total(const Import& node, ops::RunningFn fn) {
  const OpPtr op = ops::running_total(fn, node.attrs.flag("exclusive"), node.attrs.flag("reverse"));
  return {node.input(0).then(op, {node.input(1).scalar()})};
}

}  // namespace

Term arg_max(const Term& x, int64_t axis) { return position_of_extreme(x, axis, true); }

void register_reductions(Registry& r) {
  using enum ReduceFn;
  const auto add = [&](std::string_view op, Term (*formula)(const Reduction&, const Term&)) {
    r.add(op, [formula](Import& node) { return Terms{formula(Reduction(node), node.input(0))}; });
  };
  add("ReduceSum", [](const Reduction& over, const Term& x) { return over.of(Sum, x); });
  add("ReduceMean", [](const Reduction& over, const Term& x) { return over.of(Mean, x); });
  add("ReduceProd", [](const Reduction& over, const Term& x) { return over.of(Prod, x); });
  add("ReduceMax", [](const Reduction& over, const Term& x) { return over.extreme(x, true); });
  add("ReduceMin", [](const Reduction& over, const Term& x) { return over.extreme(x, false); });
  add("ReduceL1", [](const Reduction& over, const Term& x) { return over.of(Sum, x.apply(Abs)); });
  add("ReduceSumSquare", [](const Reduction& over, const Term& x) { return over.of(Sum, x.apply(Square)); });
  add("ReduceL2", [](const Reduction& over, const Term& x) {
    return in_floats(x, [&](const Term& real) { return over.of(Sum, real.apply(Square)).apply(Sqrt); });
  });
  add("ReduceLogSum", [](const Reduction& over, const Term& x) {
    return in_floats(x, [&](const Term& real) { return over.of(Sum, real).apply(Log); });
  });
  add("ReduceLogSumExp", [](const Reduction& over, const Term& x) {
    return in_floats(x, [&](const Term& real) { return over.log_sum_exp(real); });
  });
  r.add("ArgMax", [](Import& node) { return import_arg_extreme(node, true); }).changes_type();
  r.add("ArgMin", [](Import& node) { return import_arg_extreme(node, false); }).changes_type();
  r.add("TopK", import_top_k);
  r.add("CumSum", [](Import& node) { return import_running_total(node, ops::RunningFn::Sum); });
  r.add("CumProd", [](Import& node) { return import_running_total(node, ops::RunningFn::Prod); });
  r.add("LogCumSumExp", [](Import& node) {
    const Term axis = node.constant(Type::I64, node.attrs.integer("axis", 0));
    return Terms{node.input(0).then(ops::running_total(ops::RunningFn::LogSumExp, false, false), {axis})};
  });
  r.add("Det", [](Import& node) { return Terms{node.input(0).then(ops::determinant())}; });
}

}  // namespace tract::onnx
