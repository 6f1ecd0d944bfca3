#include "core/check/verdict.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace tract {

std::string IdleBody::describe() const {
  return is_loop ? fmt::format("the loop '{}' ran no iteration", holder)
                 : fmt::format("the branch '{}' of '{}' was not taken", label, holder);
}

double Verdict::largest_error() const {
  double largest = 0;
  for (const Check& check : outputs)
    largest = check.closeness.mismatch.empty() ? std::max(largest, check.closeness.max_absolute_error) : INFINITY;
  return largest;
}

}  // namespace tract
