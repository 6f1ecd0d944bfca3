#include "core/ops/nn/patches.h"

#include <algorithm>
#include <cmath>

#include "core/graph/infer.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/nn/pool.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

Attributes attributes_of(const Ints& kernel, const Window& window, Attributes others = {}) {
  window.check();
  if (!kernel.empty()) others.emplace_back("kernel", kernel);
  return joined(std::move(others), window.attributes());
}

void channelwise_rules(Solver& s, const Window& window, const Dims& kernel, const Port& x, const Port& y) {
  s.require(x.type, is_real, "real numbers");
  s.equals(y.type, x.type);
  window.rules(s, x, y, kernel);
  s.equals(y.shape[-1], x.shape[-1]);
}

// Integers wrap at the width of their own type.
template <class T>
T sum_in(Type type, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    const size_t spare_bits = 64 - 8 * size_of(type);
    return T((uint64_t(a) + uint64_t(b)) << spare_bits) >> spare_bits;
  } else {
    return a + b;
  }
}

// The greatest of x + filter under each window, and its position in `x`. A pool has no filter, and starts from its
// first tap. A dilation starts from the least value, and so passes over NaNs.
template <class T>
Ints window_maxima_as(const Tensor& input, const Tensor& filter, const Ints& kernel, const Window& window,
                      Tensor& result) {
  const Widened<T> x(input), added(filter ? filter : Tensor::scalar(0)), least(finite_extreme(input.type(), false));
  Accumulator<T> y(result);
  Ints positions = index_list(result.size());
  WindowPositions taps(window, input.shape(), result.shape(), kernel);
  const int64_t channels = input.dim(-1), inputs = taps.inputs(), outputs = taps.outputs();
  for (int64_t pixel = 0; pixel < result.size() / channels; ++pixel) {
    const Ints& under = taps.at(pixel % outputs);
    for (int64_t c = 0; c < channels; ++c) y[pixel * channels + c] = least[0];
    for (int64_t tap = 0; tap < std::ssize(under); ++tap) {
      for (int64_t c = 0; c < channels && under[tap] >= 0; ++c) {
        const int64_t from = (pixel / outputs * inputs + under[tap]) * channels + c, to = pixel * channels + c;
        const T value = filter ? sum_in(input.type(), x[from], added[tap * channels + c]) : x[from];
        if (!(value > y[to]) && (filter || positions[to] != kNoRow)) continue;
        y[to] = value;
        positions[to] = from;
      }
    }
  }
  y.store();
  return positions;
}

Ints window_maxima(const Tensor& x, const Tensor& filter, const Ints& kernel, const Window& window, Tensor& result) {
  const auto as_integers = is_unsigned(x.type()) ? window_maxima_as<uint64_t> : window_maxima_as<int64_t>;
  return (is_float(x.type()) ? window_maxima_as<double> : as_integers)(x, filter, kernel, window, result);
}

Pool pool_of(const Ints& kernel, const Ints& strides, bool same) {
  if (kernel[0] != 1 || kernel[3] != 1 || strides[0] != 1 || strides[3] != 1)
    fail("it pools over rows and columns only");
  Window window = Window::plain(2);
  window.strides = {strides[1], strides[2]};
  window.same = same;
  return {PoolFn::Max, {kernel[1], kernel[2]}, window};
}

}  // namespace

Tensor patches_of(const Tensor& x, const Ints& kernel, const Window& window) {
  const int rank = int(window.rank());
  Ints margins(2 * x.rank());
  Shape shape = {x.dim(0)};
  for (int axis = 0; axis < rank; ++axis) {
    const auto [before, after] = window.padding(axis, x.dim(axis + 1), kernel[axis]);
    margins[2 * axis + 2] = *before.integer();
    margins[2 * axis + 3] = *after.integer();
    shape.push_back(*window.output_size(axis, x.dim(axis + 1), kernel[axis]).integer());
  }
  shape.insert(shape.end(), kernel.begin(), kernel.end());
  shape.push_back(x.dim(-1));
  Tensor patches(x.type(), shape);
  if (patches.size() == 0) return patches;
  const Tensor padded = evaluate(Pad(), {x, Tensor::from_ints(Type::I64, {x.rank(), 2}, margins)})[0];
  const Ints own = strides_of(padded.shape());
  Ints strides = {own[0]};
  for (const Ints* steps : {&window.strides, &window.dilations}) {
    for (int axis = 0; axis < rank; ++axis)
      strides.push_back(shape[strides.size()] > 1 ? own[axis + 1] * (*steps)[axis] : 0);
  }
  strides.push_back(1);
  run_copy({0, 0, shape, 0, strides, 0, strides_of(shape)}, padded, patches);
  return patches;
}

OpPtr extract_patches(Ints kernel, Window window) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_plain, "numbers or booleans");
    s.equals(out[0].type, in[0].type);
    window.rules(s, in[0], out[0], to_dims(kernel));
    s.equals(out[0].shape[-1], in[0].shape[-1] * volume(kernel));
  };
  return define({.name = "ExtractPatches",
                 .attributes = attributes_of(kernel, window),
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { out[0].assign(patches_of(in[0], kernel, window)); }});
}

OpPtr dilate(Window window) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[1].type, in[0].type);
    s.equals(in[1].rank, 3);
    channelwise_rules(s, window, {in[1]->dim(0), in[1]->dim(1)}, in[0], out[0]);
    s.equals(in[1].shape[2], in[0].shape[3], "channels");
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    window_maxima(in[0], in[1], {in[1].dim(0), in[1].dim(1)}, window, out[0]);
  };
  return define({.name = "Dilation", .attributes = attributes_of({}, window), .rules = rules, .eval = eval});
}

OpPtr max_pool_with_positions(Ints kernel, Window window, bool counts_batch, Type index_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    channelwise_rules(s, window, to_dims(kernel), in[0], out[0]);
    s.equals(out[1].type, index_type);
    s.equals(out[1].shape, out[0].shape);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    Ints positions = window_maxima(in[0], {}, kernel, window, out[0]);
    const int64_t image = counts_batch ? 0 : row_width(in[0]);
    for (int64_t& position : positions) position = image ? position % image : position;
    out[1].assign(positions);
  };
  return define(
      {.name = "MaxPoolWithPositions",
       .attributes = attributes_of(kernel, window, {{"counts_batch", counts_batch}, {"index_type", index_type}}),
       .outputs = 2,
       .rules = rules,
       .eval = eval});
}

OpPtr max_pool_by_inputs(bool same) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    for (const size_t slot : {1, 2}) expect_integer_vector(s, in[slot], 4);
    s.equals(out[0].type, in[0].type);
    s.equals(in[0].rank, 4);
    s.equals(out[0].shape, Dims{in[0]->dim(0), Dim(), Dim(), in[0]->dim(3)});
    if (in[1]->value && in[2]->value) pool_of(*in[1]->ints(), *in[2]->ints(), same).rules(s, in, out);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) { pool_of(in[1].ints(), in[2].ints(), same).eval(in, out); };
  return define({.name = "MaxPoolByInputs", .attributes = {{"same", same}}, .rules = rules, .eval = eval});
}

}  // namespace tract::ops
