#include "core/check/verdict.h"

#include <algorithm>
#include <cmath>

namespace tract {

double Verdict::largest_error() const {
  double largest = 0;
  for (const Check& check : outputs)
    largest = check.closeness.mismatch.empty() ? std::max(largest, check.closeness.max_absolute_error) : INFINITY;
  return largest;
}

}  // namespace tract
