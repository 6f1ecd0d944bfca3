#include "core/tensor/statistics.h"

#include <cmath>

#include "core/tensor/distribution.h"
#include "core/tensor/similarity.h"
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

TEST_CASE("similarity gives the cosine and the SQNR, and adds up over samples") {
  Similarity similarity = Similarity::of(floats({3}, {3, 4, -INFINITY}), floats({3}, {4, 3, -INFINITY}));
  CHECK(std::abs(similarity.cosine() - 0.96) < 1e-12);
  CHECK(std::abs(similarity.sqnr() - 10 * std::log10(12.5)) < 1e-12);
  similarity += Similarity::of(floats({1}, {5}), ints({1}, {5}));
  CHECK(std::abs(similarity.relative_error() - 0.2) < 1e-12);
  CHECK(Similarity::of(floats({2}, {0, 0}), floats({2}, {1, 2})).cosine() == 0);
  CHECK(Similarity::of(floats({2}, {0, 0}), floats({2}, {0, 0})).sqnr() == INFINITY);
  CHECK(Similarity::of(floats({2}, {NAN, 2}), floats({2}, {1, 2})).sqnr() == -INFINITY);
}

TEST_CASE("a distribution counts what f16 cannot hold") {
  const Distribution spread = Distribution::of(floats({7}, {0, 1e-9F, 65519, 65520, -1e5F, NAN, INFINITY}));
  CHECK(spread.min == -1e5);
  CHECK(spread.max == 65520);
  CHECK(Ints{spread.zeros, spread.nans, spread.infinities} == Ints{1, 1, 1});
  CHECK(Ints{spread.f16_overflows, spread.f16_underflows} == Ints{2, 1});
  CHECK(Ints{spread.histogram[0], spread.histogram[19], spread.histogram[31]} == Ints{1, 2, 2});
}
