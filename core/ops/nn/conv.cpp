#include "core/ops/nn/conv.h"

#include "core/graph/axis_map.h"
#include "core/ops/index_type.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

// The rules of y = conv(x, filter), which hold for its transpose as well.
void convolution_rules(Solver& s, const Window& window, bool depthwise, const Port& x, const Port& filter,
                       const Port& y) {
  s.equals(filter.type, x.type);
  s.equals(y.type, x.type);
  s.require(x.type, is_real, "real numbers");
  s.equals(filter.rank, int64_t(window.rank()) + 2);
  window.rules(s, x, y, Dims(filter->shape->begin(), filter->shape->end() - 2));
  if (depthwise) {
    s.equals(x.shape[-1], filter.shape[-2], "input channels");
    s.equals(y.shape[-1], filter->dim(-2) * filter->dim(-1));
    return;
  }
  s.equals(y.shape[-1], filter.shape[-1], "output channels");
  // The input may have any whole number of groups of the filter's channels, if that divides the output's.
  const auto channels = x->dim(-1).integer(), per_group = filter->dim(-2).integer(),
             outputs = filter->dim(-1).integer();
  if (per_group == 0) fail("its filter {} has no input channels", filter->to_string());
  const bool is_grouped =
      !channels || !per_group ||
      (channels > 0 && *channels % *per_group == 0 && outputs.value_or(0) % (*channels / *per_group) == 0);
  if (!is_grouped || outputs == 1) s.equals(x.shape[-1], filter.shape[-2], "input channels");
}

// Calls `visit(x index, filter index, y index, count)` for each run of `count` weights that meet one input element.
// The x index is -1 in the padding.
template <class Visit>
void for_each_product(const Window& window, bool depthwise, const Shape& x, const Shape& filter, const Shape& y,
                      Visit visit) {
  if (volume(y) == 0 || volume(filter) == 0) return;
  WindowPositions taps(window, x, y, Ints(filter.begin(), filter.end() - 2));
  const int64_t depth = filter[filter.size() - 2], width = filter.back(), channels = x.back();
  const int64_t per_group = depthwise ? 1 : depth, count = y.back() / (channels / per_group);
  const int64_t inputs = taps.inputs(), outputs = taps.outputs();
  for (int64_t output = 0; output < outputs; ++output) {
    const Ints& positions = taps.at(output);
    for (int64_t image = 0; image < y[0]; ++image) {
      for (int64_t tap = 0; tap < int64_t(positions.size()); ++tap) {
        for (int64_t channel = 0; channel < channels; ++channel) {
          const int64_t first = channel / per_group * count;
          visit(positions[tap] < 0 ? -1 : (image * inputs + positions[tap]) * channels + channel,
                (tap * depth + channel % depth) * width + (depthwise ? 0 : first),
                (image * outputs + output) * y.back() + first, count);
        }
      }
    }
  }
}

Dim count_products(const Fact& filter, const Fact& y) {
  return y.shape ? product(std::span(*y.shape).first(y.shape->size() - 1)) * filter.size() : Dim();
}

}  // namespace

Conv::Conv(Window window, bool depthwise) : window(std::move(window)), depthwise(depthwise) { this->window.check(); }

void Conv::rules(Solver& s, Ports in, Ports out) const {
  convolution_rules(s, window, depthwise, in[0], in[1], out[0]);
}

AxisMap Conv::axis_map(size_t input, const Facts& in, const Facts& /*out*/) const {
  return input == 0 ? leading_axes(in[0], *in[0].rank() - 1) : mixed_axes(in[input]);
}

void Conv::eval(const Tensors& in, Tensors& out) const {
  const auto run_as = [&]<class T>(T) {
    const Widened<T> x(in[0]), filter(in[1]);
    Accumulator<T> y(out[0]);
    for_each_product(window, depthwise, in[0].shape(), in[1].shape(), out[0].shape(),
                     [&](int64_t from, int64_t weight, int64_t to, int64_t count) {
                       const T value = from < 0 ? 0 : x[from];
                       for (int64_t i = 0; i < count; ++i) y[to + i] += value * filter[weight + i];
                     });
    y.store();
  };
  is_float(in[0].type()) ? run_as(double{}) : run_as(uint64_t{});
}

Dim Conv::multiply_adds(const Facts& in, const Facts& out) const { return count_products(in[1], out[0]); }

ConvTranspose::ConvTranspose(Window window, bool depthwise) : window(std::move(window)), depthwise(depthwise) {
  this->window.check();
}

void ConvTranspose::rules(Solver& s, Ports in, Ports out) const {
  require_index_type(s, in[0], "integer sizes");
  s.equals(in[0].rank, 1);
  s.equals(out[0].type, in[1].type);
  for (const Port& images : {out[0], in[2]}) s.equals(images.rank, int64_t(window.rank()) + 2);
  s.equals(out[0].shape[0], in[2].shape[0]);
  // Sizes that only a run gives must be checked then, so the result's shape is not settled without them.
  if (in[0]->value || in[0].value[1].get().is_known()) convolution_rules(s, window, depthwise, out[0], in[1], in[2]);
  if (in[0]->dim(0).integer() == int64_t(window.rank())) {  // the spatial sizes alone
    for (int axis = 0; axis < int(window.rank()); ++axis) s.equals(out[0].shape[axis + 1], in[0].value[axis]);
    s.equals(out[0].shape[-1], in[1].shape[-2]);
  } else if (in[0]->dim(0).integer()) {
    s.equals(in[0].value, out[0].shape);
  }
}

void ConvTranspose::eval(const Tensors& in, Tensors& out) const {
  const auto run_as = [&]<class T>(T) {
    const Widened<T> filter(in[1]), y(in[2]);
    Accumulator<T> x(out[0]);
    for_each_product(window, depthwise, out[0].shape(), in[1].shape(), in[2].shape(),
                     [&](int64_t to, int64_t weight, int64_t from, int64_t count) {
                       for (int64_t i = 0; to >= 0 && i < count; ++i) x[to] += y[from + i] * filter[weight + i];
                     });
    x.store();
  };
  is_float(in[1].type()) ? run_as(double{}) : run_as(uint64_t{});
}

Dim ConvTranspose::multiply_adds(const Facts& in, const Facts& /*out*/) const { return count_products(in[1], in[2]); }

ConvFilterGradient::ConvFilterGradient(Window window, bool depthwise)
    : window(std::move(window)), depthwise(depthwise) {
  this->window.check();
}

void ConvFilterGradient::rules(Solver& s, Ports in, Ports out) const {
  require_index_type(s, in[1], "integer sizes");
  s.require(in[0].type, is_float, "a float type");
  s.equals(in[1].value, out[0].shape);
  convolution_rules(s, window, depthwise, in[0], out[0], in[2]);
}

void ConvFilterGradient::eval(const Tensors& in, Tensors& out) const {
  const Widened<double> x(in[0]), y(in[2]);
  Accumulator<double> filter(out[0]);
  for_each_product(window, depthwise, in[0].shape(), out[0].shape(), in[2].shape(),
                   [&](int64_t from, int64_t weight, int64_t to, int64_t count) {
                     for (int64_t i = 0; from >= 0 && i < count; ++i) filter[weight + i] += x[from] * y[to + i];
                   });
  filter.store();
}

Dim ConvFilterGradient::multiply_adds(const Facts& in, const Facts& out) const { return count_products(out[0], in[2]); }

}  // namespace tract::ops
