#pragma once

#include "core/kernels/element_loops.h"

namespace tract::kernels {

/// The loop of a row's `GUARDED` form: a function that models seldom use, or seldom in f64, mostly from Highway's maths
/// library. Null if the row has none for that storage. No operand may be a repeated value.
ElementLoop library_loop(ElementFn fn, Storage storage);

}  // namespace tract::kernels
