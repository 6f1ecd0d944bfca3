#include "core/ops/quant/integer_softmax.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/graph/axis_map.h"

namespace tract::ops {
namespace {

using fixed_point::FixedFactor;
using fixed_point::InterpolatedFunction;

constexpr int kSumIntegerBits = 12;
constexpr double kShortSteps = 65535;

std::vector<int32_t> byte_exponentials(double scale) {
  const FixedFactor factor = FixedFactor::of(std::min(scale * 0x1p26, double(INT32_MAX)));
  const double reach = std::ldexp(31, 26 - factor.exponent);  // beyond which the argument overflows
  std::vector<int32_t> values(256);
  for (int32_t distance = 0; distance < 256 && distance <= reach; ++distance)
    values[distance] = fixed_point::exp_of_negative(factor.times(-distance));
  return values;
}

std::vector<int32_t> short_exponentials(float scale) {
  const auto exact = [](double x) { return std::exp(x); };
  const InterpolatedFunction exp(float(10 / kShortSteps), INT16_MAX, float(2 / kShortSteps),
                                 FunctionRef<double(double)>(exact));
  const FixedFactor factor = FixedFactor::of(scale / (10 / kShortSteps));
  std::vector<int32_t> values(65536);
  for (int32_t distance = 0; distance < 65536; ++distance)
    values[distance] = exp(std::clamp(factor.times(-distance), -65535, 0) + INT16_MAX);
  return values;
}

}  // namespace

IntegerSoftmax::IntegerSoftmax(Quantisation x, float beta, Type result) : x(std::move(x)), beta(beta), result(result) {
  if (this->x.type != Type::I16) {
    exponentials_ = byte_exponentials(double(beta) * this->x.scale());
    return;
  }
  exponentials_ = short_exponentials(beta * this->x.scale());
  const auto exact = [](double value) { return 1 / (1 + value); };
  reciprocal_.emplace(float(1 / kShortSteps), INT16_MIN, float(2 / kShortSteps), FunctionRef<double(double)>(exact));
}

Attributes IntegerSoftmax::attributes() const {
  return {{"scale", x.scale()}, {"beta", beta}, {"type", AttributeValue(result).hidden()}};
}

void IntegerSoftmax::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, x.type);
  s.equals(out[0].type, result);
  s.require_rank(in[0], 1);
  s.equals(out[0].shape, in[0].shape);
}

AxisMap IntegerSoftmax::axis_map(size_t /*input*/, const Facts& in, const Facts& /*out*/) const {
  return leading_axes(in[0], 1);
}

template <class From, class To>
void IntegerSoftmax::row_of_bytes(std::span<const From> in, To* out) const {
  const From greatest = std::ranges::max(in);
  int64_t sum = 0;
  for (const From value : in) sum += kernels::shift_rounding(exponentials_[greatest - value], kSumIntegerBits);
  // Only a row of over 4,096 elements can outgrow 31 bits.
  const int excess = std::max(int(std::bit_width(uint64_t(sum))) - 31, 0);
  FixedFactor inverse = fixed_point::reciprocal(int32_t(sum >> excess), kSumIntegerBits + excess);
  inverse.exponent -= 31 - 8 * int(sizeof(To));
  using Limits = std::numeric_limits<To>;
  for (const From value : in)
    *out++ = To(std::min<int32_t>(inverse.times(exponentials_[greatest - value]) + Limits::min(), Limits::max()));
}

void IntegerSoftmax::row_of_shorts(std::span<const int16_t> in, int16_t* out) const {
  const int16_t greatest = std::ranges::max(in);
  int64_t sum = 0;
  for (const int16_t value : in) sum += exponentials_[greatest - value];
  const int bits = int(std::bit_width(uint64_t(sum))) - 1;
  const int64_t mantissa = ((sum << 17 >> bits) + 1) >> 1;  // in [1, 2], with 16 bits of fraction
  const int64_t inverse = (*reciprocal_)(int32_t(std::min<int64_t>(mantissa - (3 << 15), INT16_MAX)));
  for (const int16_t value : in) {
    const int64_t share = (exponentials_[greatest - value] * inverse + (int64_t{1} << bits >> 1)) >> bits;
    *out++ = int16_t(std::clamp<int64_t>(share, 0, INT16_MAX));
  }
}

void IntegerSoftmax::eval(const Tensors& in, Tensors& out) const {
  const auto each_row = [&]<class From, class To>(void (IntegerSoftmax::*row)(std::span<const From>, To*) const) {
    const std::span<const From> values = in[0].values<From>();
    for (size_t at = 0, length = in[0].dim(-1); at < values.size(); at += length)
      (this->*row)(values.subspan(at, length), &out[0].mutable_values<To>()[at]);
  };
  const auto from_bytes = [&]<class From>(From) {
    if (result == Type::I16) return each_row(&IntegerSoftmax::row_of_bytes<From, int16_t>);
    each_row(&IntegerSoftmax::row_of_bytes<From, From>);
  };
  if (x.type == Type::I16) return each_row(&IntegerSoftmax::row_of_shorts);
  x.type == Type::I8 ? from_bytes(int8_t{}) : from_bytes(uint8_t{});
}

}  // namespace tract::ops
