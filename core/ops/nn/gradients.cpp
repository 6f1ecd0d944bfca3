#include "core/ops/nn/gradients.h"

#include <algorithm>
#include <cmath>

#include "core/ops/define.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

// Calls `visit(position in y, positions in x)` for each window of each channel, leaving out the padding.
template <class Visit>
void for_each_window(const Pool& pool, const Shape& x, const Shape& y, Visit visit) {
  if (volume(y) == 0) return;
  WindowPositions taps(pool.window, x, y, pool.kernel);
  const int64_t channels = x.back(), inputs = taps.inputs(), outputs = taps.outputs();
  Ints under;
  for (int64_t output = 0; output < outputs; ++output) {
    const Ints& positions = taps.at(output);
    for (int64_t i = 0; i < x[0] * channels; ++i) {
      const int64_t image = i / channels, channel = i % channels;
      under.clear();
      for (const int64_t position : positions) {
        if (position >= 0) under.push_back((image * inputs + position) * channels + channel);
      }
      if (!under.empty()) visit((image * outputs + output) * channels + channel, under);
    }
  }
}

}  // namespace

void PoolGradient::rules(Solver& s, Ports in, Ports out) const {
  const Port dx = out[0], dy = in.back();
  if (pool.fn == PoolFn::Max) {
    s.alike(dx, in[0]);
    s.alike(dy, in[1]);
  } else {
    expect_integer_vector(s, in[0], int64_t(pool.window.rank()) + 2);
    s.equals(dx.rank, int64_t(pool.window.rank()) + 2);
    s.equals(in[0].value, dx.shape);
  }
  s.require(dy.type, is_real, "real numbers");
  s.equals(dx.type, dy.type);
  // A shape that only a run gives must be checked then, so it is not settled by the gradient's.
  if (pool.fn == PoolFn::Average && !dx->has_known_dims()) return;
  pool.window.rules(s, dx, dy, to_dims(pool.kernel));
  s.equals(dx.shape[-1], dy.shape[-1], "channels");
}

void PoolGradient::eval(const Tensors& in, Tensors& out) const {
  const Widened<double> x(in[0]), y(in[1]), dy(in.back());
  Accumulator<double> dx(out[0]);
  for_each_window(pool, out[0].shape(), in.back().shape(), [&](int64_t output, const Ints& under) {
    if (pool.fn == PoolFn::Average) {
      for (const int64_t input : under) dx[input] += dy[output] / double(under.size());
    } else if (pool.window.rank() < 3) {
      dx[std::ranges::max(under, {}, [&](int64_t input) { return x[input]; })] += dy[output];
    } else {
      for (const int64_t input : under) dx[input] += std::abs(x[input] - y[output]) < 1e-5 ? dy[output] : 0;
    }
  });
  dx.store();
}

OpPtr local_response_gradient(int64_t radius, float bias, float alpha, float beta) {
  if (radius < 0) fail("its radius is negative ({})", radius);
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.equals(in[0].rank, 4);
    for (const Port& other : {in[1], in[2], out[0]}) s.alike(other, in[0]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Widened<double> dy(in[0]), x(in[1]), y(in[2]);
    Accumulator<double> dx(out[0]);
    const int64_t channels = in[0].dim(3);
    for (int64_t i = 0; i < in[0].size(); ++i) {
      const int64_t channel = i % channels;
      const int64_t first = i - std::min(radius, channel), last = i + std::min(radius, channels - 1 - channel);
      double norm = bias;
      for (int64_t k = first; k <= last; ++k) norm += alpha * x[k] * x[k];
      for (int64_t k = first; k <= last; ++k) dx[k] -= dy[i] * 2 * alpha * beta * x[k] * y[i] / norm;
      dx[i] += dy[i] * std::pow(norm, -beta);
    }
    dx.store();
  };
  return define({.name = "LRNGradient",
                 .attributes = {{"radius", radius}, {"bias", bias}, {"alpha", alpha}, {"beta", beta}},
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
