#include "core/tensor/statistics.h"

#include <cmath>

#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

TEST_CASE("statistics count NaNs, and leave them out of the extremes") {
  const Type type = GENERATE(Type::F32, Type::F16, Type::F64);
  const Statistics some = statistics_of(floats({4}, {NAN, -2, 5, NAN}).cast(type));
  CHECK(some.min == -2);
  CHECK(some.max == 5);
  CHECK(some.nans == 2);
  CHECK(std::isnan(some.mean));
  CHECK(statistics_of(ints({2, 2}, {1, 2, 3, 4})).mean == 2.5);
  CHECK(largest_finite_magnitude(floats({5}, {NAN, 0.5, -2.5, INFINITY, -INFINITY}).cast(type)) == 2.5);
  CHECK(largest_finite_magnitude(Tensor(type, {0})) == 0);
}

TEST_CASE("rows agree where their first greatest element is at the same place") {
  const Tensor got = floats({3, 3}, {1, 5, 2, 7, 7, 0, 0, 1, 2});
}
