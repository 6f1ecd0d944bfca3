#include "core/ops/math/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/graph/axis_map.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/index_type.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

using enum ReduceFn;

// `x` with the reduced axes last, so that each result comes from one run of elements.
Tensor with_reduced_axes_last(const Tensor& x, const std::vector<bool>& reduced) {
  Ints order;
  for (const bool wanted : {false, true}) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (reduced[axis] == wanted) order.push_back(axis);
    }
  }
  return transposed(x, order);
}

template <class T, class Step>
void fold_runs(const Tensor& x, Tensor& y, T start, Step step, T divisor = T(1)) {
  const Widened<T> in(x);
  Accumulator<T> out(y);
  const int64_t length = x.size() / y.size();
  for (int64_t run = 0; run < y.size(); ++run) {
    T total = start;
    for (int64_t i = 0; i < length; ++i) total = step(total, in[run * length + i]);
    out[run] = divisor == T(1) ? total : total / divisor;
  }
  out.store();
}

template <class Visit>
void visit_ordered_type(Type type, Visit visit) {
  if (is_float(type)) return visit(double{});
  return is_unsigned(type) || type == Type::Bool ? visit(uint64_t{}) : visit(int64_t{});
}

template <class T>
T extreme_of(Type type, bool greatest) {
  if constexpr (std::is_floating_point_v<T>) {
    return greatest ? INFINITY : -INFINITY;
  } else {
    return (greatest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min()) >> (64 - 8 * size_of(type));
  }
}

void solve_elements(ReduceFn fn, Solver& s, const Dims& elements, const Port& result) {
  Dim total = elements[0];
  for (const Dim& x : std::span(elements).subspan(1)) {
    total = fn == Sum    ? total + x
            : fn == Prod ? total * x
            : fn == Max  ? max(total, x)
            : fn == Min  ? min(total, x)
                         : Dim();
  }
  s.equals(result.value, Dims{total});
}

struct Direction {
  bool exclusive, reverse;
};

template <class T, class Step>
void accumulate(const Tensors& in, Tensor& result, Direction direction, T start, Step step) {
  const auto [outer, length, inner] = split_at(in[0].shape(), resolve_axis(in[1].ints()[0], in[0].rank()));
  const Widened<T> x(in[0]);
  Tensor wide = result.type() == type_of<T>() ? result : Tensor(type_of<T>(), result.shape());
  T* y = wide.mutable_values<T>().data();
  const int64_t stride = direction.reverse ? -inner : inner, lag = direction.exclusive ? stride : 0;
  for (int64_t block = 0; block < outer; ++block) {
    int64_t at = (block * length + (direction.reverse ? length - 1 : 0)) * inner;
    for (int64_t i = at; i < at + inner; ++i) y[i] = direction.exclusive ? start : x[i];
    if (inner == 1) {  // the total can stay in a register
      T total = y[at];
      for (int64_t k = 1; k < length; ++k) y[at + k * stride] = total = step(total, x[at + k * stride - lag]);
      continue;
    }
    for (int64_t k = 1; k < length; ++k) {
      at += stride;
      for (int64_t i = at; i < at + inner; ++i) y[i] = step(y[i - stride], x[i - lag]);
    }
  }
  if (wide.type() != result.type()) result.assign(wide);
}

double log_add_exp(double a, double b) {
  return a == b ? a + std::log(2) : std::max(a, b) + std::log1p(std::exp(-std::fabs(a - b)));
}

}  // namespace

std::vector<bool> listed_axes(const Ints& axes, size_t rank) {
  std::vector<bool> listed(rank);
  for (const int64_t axis : axes) listed[resolve_axis(axis, rank)] = true;
  return listed;
}

std::vector<bool> distinct_axes(const Ints& axes, size_t rank) {
  std::vector<bool> listed = listed_axes(axes, rank);
  if (std::count(listed.begin(), listed.end(), true) != std::ssize(axes))
    fail("its axes {} name one axis twice", to_string(axes));
  return listed;
}

std::string Reduce::name() const { return std::array{"Sum", "Mean", "Prod", "Max", "Min", "All", "Any"}[size_t(fn)]; }

Attributes Reduce::attributes() const { return keep_dims ? Attributes{{"keep_dims", true}} : Attributes{}; }

void Reduce::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  require_index_type(s, in[1], "integer axes");
  if (fn == All || fn == Any) {
    s.equals(in[0].type, Type::Bool);
  } else if (fn == Max || fn == Min) {
    s.require(in[0].type, is_real, "real numbers");
  } else {
    s.require(in[0].type, is_number, "numbers");
  }
  if (keep_dims) s.equals(out[0].rank, in[0].rank);
  if (!keep_dims && in[1]->size().integer() == 1) s.equals(out[0].rank, in[0].rank - 1);
  const std::optional<Ints> axes = in[1]->ints();
  if (!axes || !in[0]->shape) return;
  const std::vector<bool> reduced = distinct_axes(*axes, *in[0]->rank());
  if (!keep_dims) s.equals(out[0].rank, std::count(reduced.begin(), reduced.end(), false));
  for (int axis = 0, kept = 0; axis < *in[0]->rank(); ++axis) {
    if (!reduced[axis]) s.equals(out[0].shape[kept++], in[0].shape[axis]);
    if (reduced[axis] && keep_dims) s.equals(out[0].shape[kept++], 1);
  }
  if (in[0]->elements && out[0]->size().integer() == 1) solve_elements(fn, s, *in[0]->elements, out[0]);
}

AxisMap Reduce::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  AxisMap map = mixed_axes(in[input]);
  const std::optional<Ints> axes = in[1].ints();
  if (input > 0 || !axes) return map;
  const std::vector<bool> reduced = listed_axes(*axes, map.size());
  for (int axis = 0, kept = 0; axis < int(map.size()); ++axis) {
    if (!reduced[axis]) map[axis] = keep_dims ? axis : kept++;
  }
  return map;
}

void Reduce::eval(const Tensors& in, Tensors& out) const {
  const Tensor x = with_reduced_axes_last(in[0], distinct_axes(in[1].ints(), in[0].rank()));
  Tensor& y = out[0];
  if (y.size() == 0) return;
  const int64_t length = x.size() / y.size();
  if (fn == Mean && !is_float(x.type()) && !is_complex(x.type())) {
    if (x.type() == Type::U64) return fold_runs<uint64_t>(x, y, 0, std::plus<>(), std::max<int64_t>(length, 1));
    const auto wrapping_sum = [](int64_t a, int64_t b) { return int64_t(uint64_t(a) + uint64_t(b)); };
    return fold_runs<int64_t>(x, y, 0, wrapping_sum, std::max<int64_t>(length, 1));
  }
  if (fn == Sum || fn == Mean || fn == Prod) {
    return visit_sum_type(x.type(), [&]<class T>(T) {
      const auto step = [&](T a, T b) { return fn == Prod ? a * b : a + b; };
      fold_runs<T>(x, y, T(fn == Prod), step, T(fn == Mean ? double(length) : 1));
    });
  }
  visit_ordered_type(x.type(), [&]<class T>(T) {
    const bool greatest = fn == Max || fn == Any;
    const auto step = [&](T a, T b) { return std::isnan(b) || (greatest ? b > a : b < a) ? b : a; };
    fold_runs<T>(x, y, extreme_of<T>(x.type(), !greatest), step);
  });
}

Attributes ArgExtreme::attributes() const { return {{"index_type", index_type}}; }

void ArgExtreme::rules(Solver& s, Ports in, Ports out) const {
  s.require(
      in[0].type, [](Type type) { return is_real(type) || type == Type::Bool; }, "real numbers");
  require_index_type(s, in[1], "an integer axis");
  s.equals(in[1].rank, 0);
  s.equals(out[0].type, index_type);
  s.require_rank(in[0], 1);
  s.equals(out[0].rank, in[0].rank - 1);
  if (!in[1]->integer() || !in[0]->shape) return;
  const int reduced = resolve_axis(*in[1]->integer(), *in[0]->rank());
  for (int axis = 0; axis < *out[0]->rank(); ++axis)
    s.equals(out[0].shape[axis], in[0].shape[axis + (axis >= reduced)]);
}

AxisMap ArgExtreme::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  return input == 0 ? axes_around(in[0], in[1].integer(), -1) : mixed_axes(in[input]);
}

void ArgExtreme::eval(const Tensors& in, Tensors& out) const {
  const AxisSplit split = split_at(in[0].shape(), resolve_axis(in[1].ints()[0], in[0].rank()));
  if (split.length == 0) fail("the axis to search is empty in the shape {}", to_string(in[0].shape()));
  Accumulator<int64_t> found(out[0]);
  visit_ordered_type(in[0].type(), [&]<class T>(T) {
    const Widened<T> x(in[0]);
    for (int64_t i = 0; i < out[0].size(); ++i) {
      const int64_t first = i / split.inner * split.length * split.inner + i % split.inner;
      T best = extreme_of<T>(in[0].type(), !greatest);
      for (int64_t k = 0; k < split.length; ++k) {
        const T value = x[first + k * split.inner];
        if (!(greatest ? value > best : value < best)) continue;
        best = value;
        found[i] = k;
      }
    }
  });
  found.store();
}

OpPtr running_total(RunningFn fn, bool exclusive, bool reverse) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, fn == RunningFn::LogSumExp ? is_float : is_number, "numbers");
    s.require_rank(in[0], 1);
    s.alike(out[0], in[0]);
    expect_integers(s, in[1], 0);
  };
  const auto eval = [fn, direction = Direction{exclusive, reverse}](const Tensors& in, Tensors& out) {
    const auto run_as = [&]<class T>(T) {
      if (fn == RunningFn::Sum) return accumulate(in, out[0], direction, T(0), std::plus<T>());
      accumulate(in, out[0], direction, T(1), std::multiplies<T>());
    };
    if (fn == RunningFn::LogSumExp) return accumulate<double>(in, out[0], direction, -INFINITY, log_add_exp);
    in[0].type() == Type::F32 ? run_as(float{}) : visit_sum_type(in[0].type(), run_as);
  };
  return define({.name = std::array{"Cumsum", "Cumprod", "CumulativeLogsumexp"}[size_t(fn)],
                 .attributes = {{"exclusive", exclusive}, {"reverse", reverse}},
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
