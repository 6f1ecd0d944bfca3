#pragma once

// Everyday arithmetic on the types that an f32 cannot carry. The compiler vectorises these loops as it can.

#include "core/kernels/element_loops.h"
#include "core/kernels/reduce.h"

namespace tract::kernels {

enum class TypedFn : uint8_t {
  Add,
  Sub,
  Mul,
  Max,
  Min,
  Div,
  FloorDiv,
  FloorMod,
  And,
  Or,
  Xor,
  Equal,
  NotEqual,
  Less,
  LessEqual
};

// Each gives null where it has no loop. They take I32, I64 and F64, and integers wrap. No operand may stand still.

/// A comparison gives `Storage::Bool`. Div is for F64. The bitwise functions, FloorDiv and FloorMod are for integers,
/// and the last two for divisors other than 0 and -1.
ElementLoop typed_loop(TypedFn fn, Storage storage);
/// Also to and from F32, but from no float to an integer.
ElementLoop typed_cast(Storage from, Storage to);
/// a ? b : c, for a boolean `a`.
ElementLoop typed_select(Storage storage);

/// Sum, Max or Min along one axis that is not empty.
using TypedFold = void (*)(const void* x, void* y, AroundAxis shape);
TypedFold typed_fold(Fold fold, Storage storage);

}  // namespace tract::kernels
