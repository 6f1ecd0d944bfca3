#include "core/base/checked.h"

#include "core/base/error.h"

namespace tract {

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size is too large: {} + {} overflows 64 bits", a, b);
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a size is too large: {} * {} overflows 64 bits", a, b);
  return product;
}

int64_t floor_div(int64_t a, int64_t b) {
  if (b == 0) fail("integer division by zero");
  if (b == -1) return checked_mul(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

}  // namespace tract
