#include "core/ops/normalise.h"

#include <algorithm>
#include <cmath>

#include "core/ops/wide_type.h"

namespace tract::ops {

void Softmax::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  s.require(in[0].type, is_float, "floats");
  s.require_rank(in[0], 1);
}

void Softmax::eval(const Tensors& in, Tensors& out) const {
  const Widened<double> x(in[0]);
  Accumulator<double> y(out[0]);
  for (int64_t start = 0, end = 0; start < in[0].size(); start = end) {
    end = start + in[0].dim(-1);
    double greatest = -INFINITY, sum = 0;
    for (int64_t i = start; i < end; ++i) greatest = std::max(greatest, x[i]);
    for (int64_t i = start; i < end; ++i) sum += y[i] = std::exp(x[i] - greatest);
    for (int64_t i = start; i < end; ++i) y[i] = log ? x[i] - greatest - std::log(sum) : y[i] / sum;
  }
  y.store();
}

Attributes LayerNorm::attributes() const { return {{"epsilon", fmt::format("{}", epsilon)}}; }

void LayerNorm::rules(Solver& s, Ports in, Ports out) const {
  s.alike(out[0], in[0]);
  s.require(in[0].type, is_float, "floats");
  for (const size_t vector : {1, 2}) {
    s.equals(in[vector].type, in[0].type);
    s.equals(in[vector].rank, 1);
    s.equals(in[0].shape[-1], in[vector].shape[0], "channels");
  }
}

void LayerNorm::eval(const Tensors& in, Tensors& out) const {
  const Widened<double> x(in[0]), scale(in[1]), offset(in[2]);
  Accumulator<double> y(out[0]);
  const int64_t length = in[0].dim(-1);
  for (int64_t start = 0; start < in[0].size(); start += length) {
    double mean = 0, variance = 0;
    for (int64_t i = 0; i < length; ++i) mean += x[start + i] / double(length);
    for (int64_t i = 0; i < length; ++i) variance += (x[start + i] - mean) * (x[start + i] - mean) / double(length);
    const double deviation = std::sqrt(variance + epsilon);
    for (int64_t i = 0; i < length; ++i) y[start + i] = (x[start + i] - mean) / deviation * scale[i] + offset[i];
  }
  y.store();
}

}  // namespace tract::ops
