#include "core/kernels/element_loops.h"

#include <bit>

#include "core/ops/math/plain_functions.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"

namespace tract::kernels {
namespace {

using namespace samples;
using enum ElementFn;

double plain_step(ElementFn fn, double a, double b, double c) {
  switch (fn) {
    case Gate: return std::tanh(a) / (1 + std::exp(-b));
    case MulAdd: return a * b + c;
    case Clamp: return std::min(std::max(a, b), c);
    case Select: return a != 0 ? b : c;
    default: return a;
  }
}

// An op's reference is its plain evaluation in f64. The other rows have none.
std::vector<double> plain(ElementFn fn, const std::vector<float>& a, const std::vector<float>& b,
                          const std::vector<float>& c) {
  std::vector<double> y(a.size());
  if (!ops::is_defined_for(fn, Type::F64)) {
    for (size_t i = 0; i < y.size(); ++i) y[i] = plain_step(fn, a[i], b[i], c[i]);
    return y;
  }
  const Shape shape = {std::ssize(a)};
  Tensor result(Type::F64, shape);
  ops::evaluate_function(fn, Tensor::of(shape, a).cast(Type::F64), Tensor::of(shape, b), result);
  return result.doubles();
}

// The rows with a vector form and a number of operands in this range.
std::vector<ElementFn> vector_rows(int least, int most) {
  std::vector<ElementFn> fns;
  for (size_t row = 0; row < kElementFnCount; ++row) {
    const auto fn = static_cast<ElementFn>(row);
    if (element_loop(fn) != nullptr && arity(fn) >= least && arity(fn) <= most) fns.push_back(fn);
  }
  REQUIRE(fns.size() > 10);
  return fns;
}

const std::vector<float> kSpecials = {kNan, kInf, -kInf, 0,     -0.0F, 1,    -1,     2,     -3,      0.5F, -0.5F,
                                      2.5F, 30,   -30,   88.5F, 100,   -100, 1e-20F, 1e18F, 8388609, -3e9F};

void check(ElementFn fn, const std::vector<float>& a, const std::vector<float>& b, const std::vector<float>& c) {
  CAPTURE(ops::function_name(fn));
  const std::vector<double> exact = plain(fn, a, b, c);
  const std::vector<float> want(exact.begin(), exact.end());
  std::vector<float> got(a.size());
  // These subtract nearly equal terms by their very definition.
  const bool cancels = fn == Gelu || fn == GeluTanh || fn == MulAdd;
  for_each_isa([&] {
    element_loop(fn)(got.data(), a.data(), b.data(), c.data(), a.size(), 7);
    require_close(got, want, fn == Erfc ? 6e-6 : 7e-7, cancels ? 2e-6 : fn == Sin || fn == Cos ? 1e-10 : 1e-35);
  });
}

TEST_CASE("each function of one value is accurate at every magnitude") {
  Dice dice(1);
  std::vector<float> x = dice.floats(1500, -10, 10);
  for (float power : dice.floats(1502, -40, 7)) x.push_back(std::exp2(power) * (dice.chance(2) ? 1.0F : -1.0F));
  x.insert(x.end(), kSpecials.begin(), kSpecials.end());
  for (const ElementFn fn : vector_rows(1, 1)) check(fn, x, x, x);
}

TEST_CASE("each function of several values is right on ordinary and special ones") {
  Dice dice(2);
  std::vector<float> a = dice.floats(500, -9, 9);
  std::vector<float> b = dice.floats(500, -9, 9);
  for (size_t i = 0; i < 200; ++i) b[i] = std::round(b[i]);
  for (float left : kSpecials) {
    a.insert(a.end(), kSpecials.size(), left);
    b.insert(b.end(), kSpecials.begin(), kSpecials.end());
  }
  const std::vector<float> c = dice.floats(a.size());
  for (const ElementFn fn : vector_rows(2, 3)) check(fn, a, fn == Clamp ? std::vector<float>(a.size(), -3) : b, c);
}

TEST_CASE("powers that a float can hold are exact") {
  std::vector<float> base, exponent, want;
  for (float x : {2.0F, -3.0F, 5.0F, 7.0F, 10.0F}) {
    for (int n = 0; n <= 7; ++n) {
      base.push_back(x);
      exponent.push_back(static_cast<float>(n));
      want.push_back(n == 0 ? 1 : want.back() * x);
    }
  }
  for_each_isa([&] {
    std::vector<float> got(want.size());
    element_loop(Pow)(got.data(), base.data(), exponent.data(), nullptr, got.size(), 3);
    REQUIRE(got == want);
  });
}

float from_f16(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float finite = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  const float size = exponent < 31 ? finite : fraction == 0 ? kInf : kNan;
  return (bits & 0x8000) != 0 ? -size : size;
}

TEST_CASE("half precision widens exactly, and narrows to the nearest even value") {
  for (Storage storage : {Storage::F16, Storage::Bf16}) {
    const auto value = [&](int bits) {
      return storage == Storage::F16 ? from_f16(bits) : std::bit_cast<float>(bits << 16);
    };
    std::vector<uint16_t> patterns;
    std::vector<float> exact, between, rounded;
    for (int bits = 0; bits < 65535; bits += bits % 128 < 2 || bits % 128 > 125 ? 1 : 31) {
      patterns.push_back(bits);
      exact.push_back(value(bits));
      const float step = value(bits + 1) - value(bits);
      between.push_back(std::isfinite(step) ? value(bits) + step / 2 : value(bits));
      rounded.push_back(std::isfinite(step) ? value(bits + bits % 2) : value(bits));
    }
    between.push_back(-std::numeric_limits<float>::max());
    rounded.push_back(-kInf);
    for_each_isa([&] {
      std::vector<float> got(patterns.size());
      widening_loop(storage)(got.data(), patterns.data(), nullptr, nullptr, got.size(), 1);
      require_close(got, exact, 0, 0);
      std::vector<uint16_t> narrow(between.size());
      got.resize(between.size());
      narrowing_loop(storage)(narrow.data(), between.data(), nullptr, nullptr, got.size(), 1);
      widening_loop(storage)(got.data(), narrow.data(), nullptr, nullptr, got.size(), 1);
      require_close(got, rounded, 0, 0);
    });
  }
}

}  // namespace
}  // namespace tract::kernels
