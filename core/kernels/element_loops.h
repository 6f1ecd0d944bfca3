#pragma once

#include <cstddef>
#include <cstdint>

namespace tract::kernels {

/// Floats in the widest vector of any instruction set.
inline constexpr size_t kWidestVector = 16;

/// Truth is 1 and falsehood 0; as a condition, anything but 0 is true.
enum class ElementFn : uint8_t {
  // clang-format off
  Input, Constant,
  // Of one value.
  Copy, Abs, Neg, Sign, Square, Relu, Floor, Ceil, Round, HardSwish,
  Reciprocal, Sqrt, Rsqrt, Softsign, Exp, Expm1, Log, Log1p, Sin, Cos, Tanh, Erf, Erfc, Sigmoid, Swish, Gelu,
  GeluTanh, Elu, Selu, Softplus,
  // Of two.
  Add, Sub, Mul, Max, Min, SquaredDifference,
  Prelu,  // a > 0 ? a : a * b
  Equal, NotEqual, Less, LessEqual,
  Div, FloorMod, Pow,
  Gate,  // tanh(a) * sigmoid(b)
  // Of three.
  MulAdd,  // a * b + c
  Clamp,   // min(max(a, b), c), where neither bound is NaN
  Select,  // a ? b : c
  // clang-format on
};

constexpr int arity(ElementFn fn) {
  if (fn < ElementFn::Copy) return 0;
  if (fn < ElementFn::Add) return 1;
  return fn < ElementFn::MulAdd ? 2 : 3;
}

/// Whether moving the operands costs more than the arithmetic.
constexpr bool is_light(ElementFn fn) {
  return fn < ElementFn::Reciprocal || (fn >= ElementFn::Add && fn < ElementFn::Div) || fn >= ElementFn::MulAdd;
}

/// How the elements of an input or an output are stored. Writing rounds to the nearest half-precision value, and
/// towards zero for integers.
enum class Storage : uint8_t { F32, F16, Bf16, Bool, U8, I32, I64, F64 };

constexpr size_t size_of(Storage storage) {
  if (storage >= Storage::I64) return 8;
  if (storage == Storage::F32 || storage == Storage::I32) return 4;
  return storage == Storage::F16 || storage == Storage::Bf16 ? 2 : 1;
}

/// out[i] = fn(a[i], b[i], c[i]) for i < count. An operand whose bit in `moving` is clear is instead one value,
/// repeated `kWidestVector` times. `out` may be one of the operands.
using ElementLoop = void (*)(void* out, const void* a, const void* b, const void* c, size_t count, unsigned moving);

ElementLoop element_loop(ElementFn fn);
/// Loops that convert `a` from that storage to f32, and back. Not for I64 or F64.
ElementLoop widening_loop(Storage storage);
ElementLoop narrowing_loop(Storage storage);

}  // namespace tract::kernels
