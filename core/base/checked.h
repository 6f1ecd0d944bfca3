#pragma once

#include <cstdint>

namespace tract {

// Arithmetic on sizes that come from a file: overflow is an Error.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);

/// Rounds towards minus infinity. Division by zero is an Error.
int64_t floor_div(int64_t a, int64_t b);

}  // namespace tract
