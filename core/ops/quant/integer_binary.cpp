#include "core/ops/quant/integer_binary.h"

#include <bit>
#include <cmath>

#include "core/ops/copy.h"
#include "core/ops/math/binary.h"
#include "core/ops/quant/fixed_math.h"

namespace tract::ops {
namespace {

using kernels::FixedFactor;

IntegerBinary::Arithmetic arithmetic_of(BinaryFn fn, double x, double y, double result, bool is_16_bit) {
  const double common = 2 * std::max(x, y);
  const auto on_common_scale = [&](int headroom, double factor) {
    return IntegerBinary::Arithmetic{headroom, FixedFactor::of(x / common), FixedFactor::of(y / common),
                                     FixedFactor::of(factor)};
  };
  switch (fn) {
    case BinaryFn::Add:
    case BinaryFn::Sub: {
      const int headroom = is_16_bit ? 15 : 20;
      return on_common_scale(headroom, common / (result * (1 << headroom)));
    }
    case BinaryFn::SquaredDifference: {
      const int headroom = is_16_bit ? 0 : 7;
      return on_common_scale(headroom, common * common / (result * (1 << 2 * headroom)));
    }
    case BinaryFn::Mul: return {.result = FixedFactor::of(x * y / result)};
    case BinaryFn::Div: return {.result = FixedFactor::of(x / (y * result))};
    case BinaryFn::Prelu: return {.x = FixedFactor::of(x / result), .result = FixedFactor::of(x * y / result)};
    default: return {8, FixedFactor::of(x), FixedFactor::of(y)};
  }
}

int32_t wrapping_product(int32_t a, int32_t b) { return int32_t(int64_t{a} * b); }

int32_t quotient(int32_t a, int32_t b, FixedFactor factor) {
  if (b == 0) return a == 0 ? 0 : a > 0 ? INT32_MAX : INT32_MIN;
  if (b < 0) a = -a;
  const FixedFactor inverse = fixed_point::reciprocal(std::abs(b), 31);
  const int spare_bits = std::countl_zero(uint32_t(a < 0 ? ~a : a)) - 1;
  factor.exponent += inverse.exponent - spare_bits;
  return factor.times(FixedFactor{inverse.mantissa, spare_bits}.times(a));
}

}  // namespace

bool IntegerBinary::supports(BinaryFn fn) {
  using enum BinaryFn;
  return fn == Add || fn == Sub || fn == Mul || fn == Div || fn == SquaredDifference || fn == Prelu ||
         is_comparison(fn);
}

IntegerBinary::IntegerBinary(BinaryFn fn, Quantisation x, Quantisation y, Quantisation result,
                             std::pair<int32_t, int32_t> range, bool in_f32)
    : fn(fn),
      x(std::move(x)),
      y(std::move(y)),
      result(std::move(result)),
      range(std::move(range)),
      in_f32(in_f32),
      arithmetic(arithmetic_of(fn, this->x.scale(), this->y.scale(), this->result.scale(), size_of(this->x.type) > 1)) {
}

std::string IntegerBinary::name() const { return std::string("Integer") + function_name(row_of(fn)); }

Attributes attributes_of(std::initializer_list<Quantisation> tensors) {
  std::vector<float> scales;
  Ints zero_points;
  for (const Quantisation& tensor : tensors) {
    scales.push_back(tensor.scale());
    zero_points.push_back(tensor.zero_point());
  }
  return {{"scales", scales}, {"zero_points", zero_points}, {"type", AttributeValue(tensors.end()[-1].type).hidden()}};
}

Attributes IntegerBinary::attributes() const {
  if (is_comparison(fn)) return attributes_of({x, y});
  return joined(attributes_of({x, y, result}),
                {{"rounding", in_f32 ? "f32" : "fixed"}, {"range", Ints{range.first, range.second}}});
}

void IntegerBinary::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[0].type, x.type);
  s.equals(in[1].type, y.type);
  s.equals(out[0].type, is_comparison(fn) ? Type::Bool : result.type);
  s.broadcasts(out[0].shape, {in[0].shape, in[1].shape});
}

int32_t IntegerBinary::apply(int32_t a, int32_t b) const {
  if (in_f32) {
    const float left = float(a) * x.scale(), right = float(b) * y.scale();
    const float steps = (fn == BinaryFn::Add ? left + right : left * right) / result.scale();
    return int32_t(std::nearbyint(steps > -0x1p17F ? std::min(steps, 0x1p17F) : -0x1p17F));
  }
  const FixedFactor& factor = arithmetic.result;
  if (fn == BinaryFn::Mul) return factor.times(wrapping_product(a, b));
  if (fn == BinaryFn::Div) return quotient(a, b, factor);
  if (fn == BinaryFn::Prelu) return a >= 0 ? arithmetic.x.times(a) : factor.times(wrapping_product(a, b));
  a = arithmetic.x.times(wrapping_product(a, 1 << arithmetic.headroom));
  b = arithmetic.y.times(wrapping_product(b, 1 << arithmetic.headroom));
  switch (fn) {
    case BinaryFn::Add: return factor.times(a + b);
    case BinaryFn::Sub: return factor.times(a - b);
    case BinaryFn::SquaredDifference: return factor.times(wrapping_product(a - b, a - b));
    case BinaryFn::Equal: return a == b;
    case BinaryFn::NotEqual: return a != b;
    case BinaryFn::Less: return a < b;
    case BinaryFn::LessEqual: return a <= b;
    case BinaryFn::Greater: return a > b;
    default: return a >= b;
  }
}

int32_t IntegerBinary::combine(int32_t a, int32_t b) const {
  const int32_t value = apply(int32_t(a - x.zero_point()), int32_t(b - y.zero_point()));
  return is_comparison(fn) ? value
                           : int32_t(std::clamp<int64_t>(value + result.zero_point(), range.first, range.second));
}

void IntegerBinary::eval(const Tensors& in, Tensors& out) const {
  Ints values = broadcast_to(in[0], out[0].shape()).ints();
  const Ints others = broadcast_to(in[1], out[0].shape()).ints();
  for (size_t i = 0; i < values.size(); ++i) values[i] = combine(int32_t(values[i]), int32_t(others[i]));
  out[0].assign(values);
}

}  // namespace tract::ops
