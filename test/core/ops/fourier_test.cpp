#include "core/ops/signal/fourier.h"

#include <cmath>

#include "core/graph/infer.h"
#include "test/core/kernels/each_isa.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using ops::FftKind;

TEST_CASE("the fast Fourier transforms equal the plain one") {
  const FftKind kind = GENERATE(FftKind::Forward, FftKind::Inverse, FftKind::RealForward, FftKind::RealInverse);
  const Type real = GENERATE(Type::F32, Type::F64), complex = real == Type::F32 ? Type::C64 : Type::C128;
  for (int64_t length = 4; length <= 2048; length *= 2) {
    const int64_t rows = 1 + length * 7 % 37, half = length / 2 + 1;
    const Shape from = {rows, kind == FftKind::RealInverse ? half : length},
                to = {rows, kind == FftKind::RealForward ? half : length};
    Tensor x = random_tensor(from, length, -1, 1, real);
    if (kind != FftKind::RealForward)
      x = random_tensor({2 * volume(from)}, length, -1, 1, real).reinterpreted(complex, from);
    Tensor want(kind == FftKind::RealInverse ? real : complex, to), got(want.type(), to);
    ops::transform_rows_plainly(kind, x, want, length);
    kernels::for_each_isa([&] {
      ops::transform_rows(kind, x, got, length);
      CAPTURE(kind, real, length);
      CHECK(difference(got, want) == "");
    });
  }
}

TEST_CASE("a NaN or an infinity spoils its own row only") {
  for (const float odd : {NAN, INFINITY}) {
    const Tensor x = floats({2, 4}, {1, odd, 3, 4, 1, 1, 1, 1});
    const std::vector<double> y = evaluate(*ops::fourier(FftKind::RealForward, 1), {x, ints({1}, {4})})[0].doubles();
    CHECK(!std::isfinite(y[0]));
    CHECK(std::vector(y.begin() + 3, y.end()) == std::vector{4.0, 0.0, 0.0});
  }
}
