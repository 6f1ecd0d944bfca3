#include "core/ops/nn/pool.h"

#include <algorithm>
#include <cmath>

#include "core/graph/axis_map.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

template <class T>
void pool_as(const Pool& pool, const Tensors& in, Tensors& out) {
  const Widened<T> x(in[0]);
  Accumulator<T> y(out[0]);
  WindowPositions taps(pool.window, in[0].shape(), out[0].shape(), pool.kernel);
  const int64_t channels = in[0].dim(-1), inputs = taps.inputs(), outputs = taps.outputs();
  for (int64_t output = 0; output < outputs; ++output) {
    const Ints& positions = taps.at(output);
    for (int64_t i = 0; i < in[0].dim(0) * channels; ++i) {
      const int64_t image = i / channels, channel = i % channels;
      double sum = 0, count = 0;
      T greatest = 0;
      for (const int64_t position : positions) {
        if (position < 0) continue;
        const T value = x[(image * inputs + position) * channels + channel];
        if (count == 0 || value > greatest || std::isnan(value)) greatest = value;
        sum += double(value);
        ++count;
      }
      y[(image * outputs + output) * channels + channel] = pool.fn == PoolFn::Max ? greatest : T(sum / count);
    }
  }
  y.store();
}

}  // namespace

Pool::Pool(PoolFn fn, Ints kernel, Window window) : fn(fn), kernel(std::move(kernel)), window(std::move(window)) {
  this->window.check();
  for (size_t axis = 0; axis < std::min(this->kernel.size(), this->window.rank()); ++axis) {
    const int64_t padding = std::max(this->window.before[axis], this->window.after[axis]);
    if (padding > 0 && padding >= this->kernel[axis])
      fail("its padding of {} must be smaller than its window {}", padding, to_string(this->kernel));
  }
}

Attributes Pool::attributes() const {
  Attributes attributes = window.attributes();
  attributes.insert(attributes.begin(), {"kernel", kernel});
  return attributes;
}

void Pool::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[0].type);
  s.require(in[0].type, is_real, "real numbers");
  window.rules(s, in[0], out[0], to_dims(kernel));
  s.equals(out[0].shape[-1], in[0].shape[-1]);
}

AxisMap Pool::axis_map(size_t /*input*/, const Facts& in, const Facts& /*out*/) const {
  return leading_axes(in[0], *in[0].rank() - 1);
}

void Pool::eval(const Tensors& in, Tensors& out) const {
  if (out[0].size() == 0) return;
  const bool picks_integers = fn == PoolFn::Max && in[0].type() == Type::I64;  // which a double would round
  picks_integers ? pool_as<int64_t>(*this, in, out) : pool_as<double>(*this, in, out);
}

}  // namespace tract::ops
