#include "core/ops/signal/fourier.h"

#include <cmath>
#include <complex>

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

TEST_CASE("the real bins of a real signal have a phase of 0 or pi, and silence has one of 0") {
  const Ints lengths = GENERATE(Ints{2}, Ints{8}, Ints{7}, Ints{400}, Ints{134}, Ints{512}, Ints{8, 8}, Ints{6, 10},
                                Ints{3, 8}, Ints{4, 6, 5});
  CAPTURE(lengths);
  Shape shape = {5};
  for (const int64_t length : lengths) shape.push_back(length);
  const auto spectrum = [&](const Tensor& x) {
    return evaluate(*ops::fourier(FftKind::RealForward, int(lengths.size())),
                    {x, ints({std::ssize(lengths)}, lengths)})[0];
  };
  kernels::for_each_isa([&] {
    const Tensor y = spectrum(random_tensor(shape, 1, -1, 1, Type::F32));
    const Tensor silence = spectrum(Tensor::zeros(Type::F32, shape));
    int wrong_real_bins = 0, other_real_bins = 0, negative_zeros = 0;
    for (int64_t i = 0; i < y.size(); ++i) {
      bool is_real_bin = true;
      for (int64_t axis = -1, rest = i; axis >= -std::ssize(lengths); rest /= y.dim(axis--))
        is_real_bin = is_real_bin && 2 * (rest % y.dim(axis)) % lengths.end()[axis] == 0;
      const std::complex<float> value = y.values<std::complex<float>>()[i],
                                zero = silence.values<std::complex<float>>()[i];
      wrong_real_bins += is_real_bin && (value.imag() != 0 || std::signbit(value.imag()));
      other_real_bins += !is_real_bin && value.imag() == 0;
      negative_zeros += std::signbit(zero.real()) || std::signbit(zero.imag());
    }
    CHECK(wrong_real_bins == 0);
    CHECK(other_real_bins == 0);
    CHECK(negative_zeros == 0);
  });
}
