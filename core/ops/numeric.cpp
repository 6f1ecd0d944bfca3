#include "core/ops/numeric.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/graph/infer.h"
#include "core/kernels/element_loops.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/normalise.h"
#include "core/ops/rows.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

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

void normalise_responses(const Tensor& input, Tensor& output, int64_t radius, float bias, float alpha, float beta) {
  using enum kernels::ElementFn;
  const auto apply = [](kernels::ElementFn fn, float* y, const float* a, const float* b, const float* c, int64_t count,
                        unsigned moving) { kernels::element_loop(fn)(y, a, b, c, count, moving); };
  const int64_t channels = input.dim(-1), pixels = input.size() / channels;
  radius = std::min(radius, channels - 1);
  // Zeros part the pixels, so that one shifted sum serves a whole block of them.
  const int64_t pitch = channels + radius, block = std::max<int64_t>(2048 / pitch, 1);
  std::vector<float> squares(block * pitch + 2 * radius), sums(block * pitch);
  std::array<float, kernels::kWidestVector> alphas, biases, powers;
  alphas.fill(alpha);
  biases.fill(bias);
  powers.fill(-beta);
  const float* x = input.values<float>().data();
  float* y = output.mutable_values<float>().data();
  for (int64_t first = 0; first < pixels; first += block) {
    const int64_t count = std::min(block, pixels - first), size = count * pitch;
    for (int64_t i = 0; i < count; ++i) {
      apply(Square, &squares[radius + i * pitch], x + (first + i) * channels, x, x, channels, 1);
    }
    std::copy_n(squares.begin(), size, sums.begin());
    for (int64_t shift = 1; shift <= 2 * radius; ++shift)
      apply(Add, sums.data(), sums.data(), &squares[shift], x, size, 3);
    apply(MulAdd, sums.data(), sums.data(), alphas.data(), biases.data(), size, 1);
    apply(beta == 0.5f ? Rsqrt : Pow, sums.data(), sums.data(), powers.data(), x, size, 1);
    for (int64_t i = 0; i < count; ++i) {
      apply(Mul, y + (first + i) * channels, x + (first + i) * channels, &sums[i * pitch], x, channels, 3);
    }
  }
}

template <class T>
void polar_part(ComplexPart part, const Tensor& z, Tensor& result) {
  const std::complex<T>* next = z.values<std::complex<T>>().data();
  for (T& y : result.mutable_values<T>()) {
    const double re = next->real(), im = next->imag(), square = re * re + im * im;
    const bool is_safe = sizeof(T) == 4 && !std::isnan(square);
    y = T(part == ComplexPart::Angle ? std::atan2(im, re) : is_safe ? std::sqrt(square) : std::hypot(re, im));
    ++next;
  }
}

}  // namespace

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
                 .settings = {{"exclusive", exclusive}, {"reverse", reverse}},
                 .rules = rules,
                 .eval = eval});
}

OpPtr linear_space() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.equals(in[0].rank, 0);
    s.alike(in[1], in[0]);
    s.equals(out[0].type, in[0].type);
    s.equals(out[0].shape, Dims{expect_count(s, in[2])});
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const double start = in[0].doubles()[0], stop = in[1].doubles()[0];
    const int64_t last = out[0].size() - 1;
    Accumulator<double> y(out[0]);
    y[last] = stop;
    y[0] = start;
    for (int64_t i = 1; i < last; ++i) y[i] = start + (stop - start) / double(last) * double(i);
    y.store();
  };
  return define({.name = "LinSpace", .rules = rules, .eval = eval});
}

OpPtr local_response_norm(int64_t radius, float bias, float alpha, float beta) {
  if (radius < 0) fail("its radius is negative ({})", radius);
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.equals(in[0].rank, 4);
    s.alike(out[0], in[0]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    Tensor y = out[0].type() == Type::F32 ? out[0] : Tensor(Type::F32, out[0].shape());
    normalise_responses(in[0].cast(Type::F32), y, radius, bias, alpha, beta);
    if (y.type() != out[0].type()) out[0].assign(y);
  };
  return define({.name = "LRN",
                 .settings = {{"radius", radius}, {"bias", bias}, {"alpha", alpha}, {"beta", beta}},
                 .inner_axes = 1,
                 .rules = rules,
                 .eval = eval});
}

OpPtr sparse_cross_entropy() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    expect_integers(s, in[1], 1);
    share_leading_axes(s, in[0], 1, in[1], 0);
    s.equals(out[0].type, in[0].type);
    s.equals(out[0].shape, in[1].shape);
    s.alike(out[1], in[0]);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    Ints places = in[1].ints();
    for (size_t i = 0; i < places.size(); ++i) places[i] = checked_index(places[i], in[0].dim(1)) + i * in[0].dim(1);
    std::vector<double> values = evaluate(Softmax(true), {in[0].cast(Type::F64)})[0].doubles(), losses;
    for (const int64_t place : places) losses.push_back(-values[place]);
    for (double& value : values) value = std::exp(value);
    for (const int64_t place : places) values[place] -= 1;
    out[0].assign(losses);
    out[1].assign(values);
  };
  return define({.name = "SparseCrossEntropy", .outputs = 2, .rules = rules, .eval = eval});
}

OpPtr check_finite(std::string message) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.alike(out[0], in[0]);
  };
  const auto eval = [message](const Tensors& in, Tensors& out) {
    for (const double value : in[0].doubles()) {
      if (!std::isfinite(value)) fail("its input holds {}: {}", value, message);
    }
    out[0].assign(in[0]);
  };
  return define(
      {.name = "CheckNumerics", .settings = {{"message", message}}, .inner_axes = 0, .rules = rules, .eval = eval});
}

void relate_complex_type(Solver& s, const Port& real, const Port& complex) {
  s.require(complex.type, is_complex, "complex numbers");
  if (complex->type) s.equals(real.type, complex->type == Type::C64 ? Type::F32 : Type::F64);
  if (real->type) s.equals(complex.type, real->type == Type::F32 ? Type::C64 : Type::C128);
}

OpPtr complex_part(ComplexPart part) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    relate_complex_type(s, out[0], in[0]);
    s.equals(out[0].shape, in[0].shape);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Type type = out[0].type();
    if (part >= ComplexPart::Abs)
      return (type == Type::F32 ? polar_part<float> : polar_part<double>)(part, in[0], out[0]);
    const Tensor pairs = in[0].reinterpreted(type, {2 * in[0].size()});
    run_copy({0, 0, {in[0].size()}, part == ComplexPart::Imag, {2}, 0, {1}}, pairs, out[0]);
  };
  return define({.name = std::array{"Real", "Imag", "ComplexAbs", "Angle"}[size_t(part)],
                 .inner_axes = 0,
                 .rules = rules,
                 .eval = eval});
}

OpPtr make_complex() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.equals(in[1].type, in[0].type);
    relate_complex_type(s, in[0], out[0]);
    s.broadcasts(out[0].shape, {in[0].shape, in[1].shape});
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    Tensor pairs = out[0].reinterpreted(in[0].type(), {2 * out[0].size()});
    for (const int part : {0, 1}) {
      run_copy({0, 0, {out[0].size()}, 0, {1}, part, {2}}, broadcast_to(in[part], out[0].shape()), pairs);
    }
  };
  return define({.name = "Complex", .rules = rules, .eval = eval});
}

}  // namespace tract::ops
