#pragma once

// Everyday arithmetic on the types that an f32 cannot carry. The compiler vectorises these loops for each instruction
// set.

#include <span>

#include "core/kernels/element_loops.h"
#include "core/kernels/reduce.h"

namespace tract::kernels {

// Each gives null where it has no loop. They take I32, I64 and F64, and integers wrap. No operand may be a repeated
// value.

/// The loop of a row's `TYPED` form, which may also take booleans or U8. A comparison gives `Storage::Bool`.
ElementLoop typed_loop(ElementFn fn, Storage storage);
/// Add, Sub, Mul or Div of complex numbers that are two f32s each.
ElementLoop complex_loop(ElementFn fn);
/// Also to and from F32, but from no float to an integer.
ElementLoop typed_cast(Storage from, Storage to);
/// a ? b : c, for a boolean `a`.
ElementLoop typed_select(Storage storage);

/// Sum, Max or Min along one axis that is not empty, also in U8.
using TypedFold = void (*)(const void* x, void* y, AroundAxis shape);
TypedFold typed_fold(Fold fold, Storage storage);

/// The Max, also in U8, or in F64 the Mean, of each channel over one or more pixels.
using TypedPool = void (*)(std::span<const std::byte* const> pixels, size_t channels, void* y);
TypedPool typed_pool(Fold fold, Storage storage);

}  // namespace tract::kernels
