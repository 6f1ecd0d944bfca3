#include "core/kernels/element_loops.h"

#include <bit>

#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"

namespace tract::kernels {
namespace {

using namespace samples;
using enum ElementFn;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

double plain(ElementFn fn, double a, double b, double c) {
  switch (fn) {
    case Abs: return std::abs(a);
    case Neg: return -a;
    case Sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Square: return a * a;
    case Relu: return a < 0 ? 0 : a;
    case Floor: return std::floor(a);
    case Ceil: return std::ceil(a);
    case Round: return std::nearbyint(a);
    case HardSwish: return a * std::clamp(a + 3, 0.0, 6.0) / 6;
    case Reciprocal: return 1 / a;
    case Sqrt: return std::sqrt(a);
    case Rsqrt: return 1 / std::sqrt(a);
    case Softsign: return a / (1 + std::abs(a));
    case Exp: return std::exp(a);
    case Expm1: return std::expm1(a);
    case Log: return std::log(a);
    case Log1p: return std::log1p(a);
    case Sin: return std::sin(a);
    case Cos: return std::cos(a);
    case Tanh: return std::tanh(a);
    case Erf: return std::erf(a);
    case Erfc: return std::erfc(a);
    case Sigmoid: return logistic(a);
    case Swish: return a * logistic(a);
    case Gelu: return a * (1 + std::erf(a / std::sqrt(2.0))) / 2;
    case GeluTanh: return a * (1 + std::tanh(0.7978845608028654 * (a + 0.044715 * a * a * a))) / 2;
    case Elu: return a < 0 ? std::expm1(a) : a;
    case Selu: return 1.0507009873554805 * (a < 0 ? 1.6732632423543772 * std::expm1(a) : a);
    case Softplus: return a > 40 ? a : std::log1p(std::exp(a));
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case Max: return std::isunordered(a, b) ? kNan : std::max(a, b);
    case Min: return std::isunordered(a, b) ? kNan : std::min(a, b);
    case SquaredDifference: return (a - b) * (a - b);
    case Prelu: return a > 0 ? a : a * b;
    case Equal: return a == b ? 1 : 0;
    case NotEqual: return a != b ? 1 : 0;
    case Less: return a < b ? 1 : 0;
    case LessEqual: return a <= b ? 1 : 0;
    case Div: return a / b;
    case FloorMod: return std::fmod(a, b) + (std::fmod(a, b) != 0 && (std::fmod(a, b) < 0) != (b < 0) ? b : 0);
    case Pow: return std::pow(a, b);
    case Gate: return std::tanh(a) * logistic(b);
    case MulAdd: return a * b + c;
    case Clamp: return std::min(std::max(a, b), c);
    case Select: return a != 0 ? b : c;
    default: return a;
  }
}

const std::vector<float> kSpecials = {kNan, kInf, -kInf, 0,     -0.0F, 1,    -1,     2,     -3,      0.5F, -0.5F,
                                      2.5F, 30,   -30,   88.5F, 100,   -100, 1e-20F, 1e18F, 8388609, -3e9F};

void check(ElementFn fn, const std::vector<float>& a, const std::vector<float>& b, const std::vector<float>& c) {
  CAPTURE(static_cast<int>(fn));
  std::vector<float> want(a.size());
  std::vector<float> got(a.size());
  for (size_t i = 0; i < a.size(); ++i) want[i] = static_cast<float>(plain(fn, a[i], b[i], c[i]));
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
  for (auto fn = static_cast<int>(Copy); fn < static_cast<int>(Add); ++fn) check(static_cast<ElementFn>(fn), x, x, x);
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
  for (auto fn = static_cast<int>(Add); fn <= static_cast<int>(Select); ++fn) {
    const bool bounds = static_cast<ElementFn>(fn) == Clamp;
    check(static_cast<ElementFn>(fn), a, bounds ? std::vector<float>(a.size(), -3) : b, c);
  }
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
