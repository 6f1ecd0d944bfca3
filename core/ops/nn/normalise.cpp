#include "core/ops/nn/normalise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/graph/axis_map.h"
#include "core/kernels/element_loops.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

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

}  // namespace

void Softmax::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  s.require(in[0].type, is_float, "floats");
  s.require_rank(in[0], 1);
}

AxisMap Softmax::axis_map(size_t /*input*/, const Facts& in, const Facts& /*out*/) const {
  return leading_axes(in[0], 1);
}

void Softmax::eval(const Tensors& in, Tensors& out) const {
  const Widened<double> x(in[0]);
  Accumulator<double> y(out[0]);
  for (int64_t start = 0, end = 0; start < in[0].size(); start = end) {
    end = start + in[0].dim(-1);
    // The greatest terms are counted apart, since their 1 would round a small sum of the others away.
    double greatest = -INFINITY, peaks = 0, others = 0;
    for (int64_t i = start; i < end; ++i) greatest = std::max(greatest, x[i]);
    for (int64_t i = start; i < end; ++i) (x[i] - greatest == 0 ? peaks : others) += y[i] = std::exp(x[i] - greatest);
    const double log_sum = std::log1p(peaks - 1 + others);
    for (int64_t i = start; i < end; ++i) y[i] = log ? x[i] - greatest - log_sum : y[i] / (peaks + others);
  }
  y.store();
}

Attributes LayerNorm::attributes() const {
  // As the model wrote it: 1e-12, and not the digits of that float as a double.
  return {{"epsilon", float(epsilon) == epsilon ? AttributeValue(float(epsilon)) : AttributeValue(epsilon)}};
}

void LayerNorm::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  s.require(in[0].type, is_float, "floats");
  for (const size_t vector : {1, 2}) {
    s.equals(in[vector].type, in[0].type);
    s.equals(in[vector].rank, 1);
    s.equals(in[0].shape[-1], in[vector].shape[0], "channels");
  }
}

AxisMap LayerNorm::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  return leading_axes(in[input], 1);
}

void LayerNorm::eval(const Tensors& in, Tensors& out) const {
  const Widened<double> x(in[0]), scale(in[1]), offset(in[2]);
  Accumulator<double> y(out[0]);
  const int64_t length = in[0].dim(-1);
  for (int64_t start = 0; start < in[0].size(); start += length) {
    double mean = 0, variance = 0;
    for (int64_t i = 0; centres && i < length; ++i) mean += x[start + i] / double(length);
    for (int64_t i = 0; i < length; ++i) variance += (x[start + i] - mean) * (x[start + i] - mean) / double(length);
    const double deviation = std::sqrt(variance + epsilon);
    for (int64_t i = 0; i < length; ++i) y[start + i] = (x[start + i] - mean) / deviation * scale[i] + offset[i];
  }
  y.store();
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
                 .attributes = {{"radius", radius}, {"bias", bias}, {"alpha", alpha}, {"beta", beta}},
                 .axis_map = mixes_last_axes(1),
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
    const int64_t classes = in[0].dim(1);
    std::vector<double> gradient = in[0].doubles(), losses;
    for (const int64_t label : in[1].ints()) {
      const std::span row = std::span(gradient).subspan(losses.size() * classes, classes);
      const double chosen = row[checked_index(label, classes)], greatest = std::ranges::max(row);
      double sum = 0;
      for (double& logit : row) sum += logit = std::exp(logit - greatest);
      for (double& power : row) power /= sum;
      row[label] -= 1;
      losses.push_back(std::log(sum) - (chosen - greatest));
    }
    out[0].assign(losses);
    out[1].assign(gradient);
  };
  return define({.name = "SparseCrossEntropy", .outputs = 2, .rules = rules, .eval = eval});
}

}  // namespace tract::ops
