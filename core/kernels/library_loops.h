#pragma once

#include "core/kernels/element_loops.h"

namespace tract::kernels {

/// Functions that models seldom use, or seldom in f64, from Highway's maths library.
enum class LibraryFn : uint8_t {
  // clang-format off
  Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Lgamma, Atan2,  // in f32
  Exp, Log, Tanh, Sigmoid, Sqrt, Relu                                     // in f64
  // clang-format on
};

/// Null unless the function has a loop for that storage. No operand may stand still.
ElementLoop library_loop(LibraryFn fn, Storage storage);

}  // namespace tract::kernels
