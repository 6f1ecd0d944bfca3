#include "core/ops/quant/quantize.h"

#include <algorithm>
#include <cmath>

#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/copy.h"
#include "core/ops/quant/integer_product.h"

namespace tract::ops {
namespace {

bool is_stored_type(Type type) { return is_integer(type) && size_of(type) <= 4; }

// A scale or a zero point, read by the position of the element that it is for.
template <class T>
class Parameter {
 public:
  Parameter(const Tensor& values, const Shape& shape)
      : step_(values.size() == 1 ? 0 : 1),
        tensor_(step_ == 0 ? values.cast(type_of<T>()) : broadcast_to(values.cast(type_of<T>()), shape)),
        values_(tensor_.values<T>().data()) {}
  T operator[](size_t index) const { return values_[index * step_]; }

 private:
  size_t step_;
  Tensor tensor_;
  const T* values_;
};

void parameter_rules(Solver& s, Ports in, Ports out) {
  s.require(in[1].type, is_float, "a float scale");
  s.equals(out[0].shape, in[0].shape);
  s.broadcasts(out[0].shape, {in[0].shape, in[1].shape, in[2].shape});
}

// The scale and the zero point.
std::pair<Outlet, Outlet> parameters_of(Builder& b, Outlet x, const Quantisation& quantisation) {
  const auto along = [&](const Tensor& values) {
    if (values.size() == 1) return b.constant(values.reshaped({}));
    return along_axis(b, b.constant(values), x, quantisation.axis);
  };
  Ints zero_points = quantisation.zero_points;
  if (std::ranges::count(zero_points, zero_points.front()) == std::ssize(zero_points)) zero_points.resize(1);
  return {along(Tensor::of({std::ssize(quantisation.scales)}, quantisation.scales)),
          along(Tensor::from_ints(quantisation.type, {std::ssize(zero_points)}, zero_points))};
}

}  // namespace

Attributes Quantize::attributes() const { return {{"ties", ties == Ties::ToEven ? "to_even" : "away_from_zero"}}; }

void Quantize::rules(Solver& s, Ports in, Ports out) const {
  s.require(in[0].type, is_real, "real numbers");
  s.require(in[2].type, is_stored_type, "a zero point of 8, 16 or 32 bits");
  s.equals(out[0].type, in[2].type);
  parameter_rules(s, in, out);
}

void Quantize::eval(const Tensors& in, Tensors& out) const {
  const Parameter<double> scale(in[1], in[0].shape()), zero_point(in[2], in[0].shape());
  const auto [low, high] = integer_range(out[0].type());
  std::vector<double> values = in[0].doubles();
  for (size_t i = 0; i < values.size(); ++i) values[i] /= scale[i];
  // The quotient is rounded to the scale's type first, which decides the near ties.
  values = Tensor::of(in[0].shape(), values).cast(in[1].type()).doubles();
  for (size_t i = 0; i < values.size(); ++i) {
    const double stored = (ties == Ties::ToEven ? std::nearbyint(values[i]) : std::round(values[i])) + zero_point[i];
    values[i] = stored > double(low) ? std::min(stored, double(high)) : double(low);
  }
  out[0].assign(values);
}

void Dequantize::rules(Solver& s, Ports in, Ports out) const {
  s.require(in[0].type, is_integer, "integers");
  s.equals(in[2].type, in[0].type);
  s.equals(out[0].type, in[1].type);
  parameter_rules(s, in, out);
}

void Dequantize::eval(const Tensors& in, Tensors& out) const {
  const Parameter<double> scale(in[1], in[0].shape()), zero_point(in[2], in[0].shape());
  std::vector<double> values = in[0].doubles();
  for (size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - zero_point[i]) * scale[i];
  out[0].assign(values);
}

std::pair<int64_t, int64_t> integer_range(Type type) {
  if (!is_stored_type(type)) fail("{} is not a type for quantised values", name_of(type));
  const int64_t count = int64_t{1} << (8 * size_of(type));
  return is_unsigned(type) ? std::pair(int64_t{0}, count - 1) : std::pair(-count / 2, count / 2 - 1);
}

Outlet quantize(Builder& b, Outlet x, const Quantisation& to, Ties ties) {
  const auto [scale, zero_point] = parameters_of(b, x, to);
  return b.add(make_op<Quantize>(ties), {x, scale, zero_point});
}

Outlet dequantize(Builder& b, Outlet x, const Quantisation& from) {
  const auto [scale, zero_point] = parameters_of(b, x, from);
  return b.add(make_op<Dequantize>(), {x, scale, zero_point});
}

Outlet along_axis(Builder& b, Outlet parameters, Outlet x, int64_t axis) {
  if (b.fact(parameters).rank() == 0) return parameters;
  Shape shape;
  if (b.fact(parameters).size() != 1) {
    const auto rank = b.fact(x).rank();
    if (!rank && axis >= 0) fail("it has a scale for each position of axis {}, so its input needs a known rank", axis);
    if (axis < -64) fail("axis {} is out of range", axis);
    shape.assign(rank ? *rank - resolve_axis(axis, *rank) : -axis, 1);
    shape.front() = -1;
  }
  const Tensor values = b.fact(parameters).value;
  if (!values) return reshape(b, parameters, to_dims(shape));
  if (!shape.empty()) shape.front() = values.size();
  return b.constant(values.reshaped(shape));
}

Outlet integer_product(Builder& b, OpPtr product, Outlet x, Outlet x_zero_point, Outlet weights,
                       Outlet weights_zero_point) {
  return b.add(make_op<IntegerProduct>(std::move(product)), {x, weights, x_zero_point, weights_zero_point});
}

}  // namespace tract::ops
