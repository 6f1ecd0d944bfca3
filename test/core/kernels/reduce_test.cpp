#include "core/kernels/reduce.h"

#include "core/kernels/threads.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"
#include "test/support/workers.h"

namespace tract::kernels {
namespace {

using namespace samples;

std::vector<float> reduce(Fold fold, const std::vector<float>& x, const Shape& shape, const std::vector<bool>& reduced,
                          size_t results, int thread_count = 1) {
  const Reduction reduction(fold, shape, reduced);
  std::vector<std::byte> scratch(reduction.scratch_bytes());
  std::vector<float> y(results);
  Threads threads(thread_count);
  reduction.run(x.data(), y.data(), scratch.data(), &threads);
  return y;
}

double join(Fold fold, double a, double b) {
  if (fold == Fold::Sum || fold == Fold::Mean || std::isunordered(a, b)) return a + b;
  return fold == Fold::Prod ? a * b : fold == Fold::Max ? std::max(a, b) : std::min(a, b);
}

TEST_CASE("reductions over any axes agree with a plain loop") {
  Dice dice(4);
  for (int trial = 0; trial < 400; ++trial) {
    const auto fold = static_cast<Fold>(trial % 5);
    const Shape shape = dice.shape(dice.between(0, 5), 5000);
    std::vector<float> x = fold == Fold::Prod ? dice.floats(volume(shape), 0.9F, 1.1F) : dice.floats(volume(shape));
    if (dice.chance(2)) dice.plant(x);
    std::vector<bool> reduced;
    Shape kept;
    for (int64_t dim : shape) kept.push_back(reduced.emplace_back(dice.chance(2)) ? 1 : dim);
    Shape strides = dense_strides(kept);
    for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= reduced[axis] ? 0 : 1;

    std::vector<double> want(volume(kept), fold == Fold::Prod  ? 1
                                           : fold == Fold::Max ? -kInf
                                           : fold == Fold::Min ? kInf
                                                               : 0);
    for (int64_t i = 0; i < std::ssize(x); ++i) {
      double& result = want[offset_of(i, shape, strides)];
      result = join(fold, result, fold == Fold::Mean ? x[i] * 1.0 * std::ssize(want) / std::ssize(x) : x[i]);
    }
    CAPTURE(trial, shape, kept);
    for_each_isa([&] {
      require_close(reduce(fold, x, shape, reduced, want.size()), std::vector<float>(want.begin(), want.end()), 1e-5,
                    3e-5);
    });
  }
}

TEST_CASE("long sums stay accurate, and do not depend on the threads") {
  const test::WorkersMustRun workers;
  const std::vector<float> tenths(1 << 20, 0.1F);
  const std::vector<float> noise = Dice(5).floats(1 << 20);
  for_each_isa([&] {
    for (int64_t columns : {1, 2, 64, 4096}) {
      const Shape shape = {(1 << 20) / columns, columns};
      require_close(reduce(Fold::Mean, tenths, shape, {true, false}, columns), std::vector(columns, 0.1F), 3e-6, 0);
      require_close(reduce(Fold::Sum, noise, shape, {true, false}, columns, 3),
                    reduce(Fold::Sum, noise, shape, {true, false}, columns), 0, 0);
    }
  });
}

TEST_CASE("the mean of a few large images agrees with a plain loop") {
  Dice dice(6);
  for (const int64_t pixels : {56 * 56, 35 * 35, 27 * 27, 29 * 29}) {
    const Shape shape = {2, pixels, 52};
    const std::vector<float> x = dice.floats(volume(shape));
    std::vector<double> want(shape[0] * shape[2]);
    for (int64_t i = 0; i < std::ssize(x); ++i)
      want[i / (pixels * shape[2]) * shape[2] + i % shape[2]] += double{x[i]} / pixels;
    for_each_isa([&] {
      require_close(reduce(Fold::Mean, x, shape, {false, true, false}, want.size(), 2),
                    std::vector<float>(want.begin(), want.end()), 1e-5, 1e-6);
    });
  }
}

TEST_CASE("the position of an extreme is the first, and never that of a NaN") {
  Dice dice(6);
  for (int trial = 0; trial < 200; ++trial) {
    const Shape dims = dice.shape(3, 3000);
    const AroundAxis shape{static_cast<size_t>(dims[0]), static_cast<size_t>(dims[1]),
                           dice.chance(2) ? 1 : static_cast<size_t>(dims[2])};
    std::vector<float> x = dice.floats(shape.outer * shape.count * shape.inner, -9, 9);
    for (float& value : x) value = std::round(value);
    dice.plant(x);
    const bool greatest = dice.chance(2);
    std::vector<int64_t> want(shape.outer * shape.inner);
    for (size_t i = 0; i < want.size(); ++i) {
      float best = -kInf;
      for (size_t k = 0; k < shape.count; ++k) {
        const float value =
            x[(i / shape.inner * shape.count + k) * shape.inner + i % shape.inner] * (greatest ? 1.0F : -1.0F);
        if (value > best) best = value, want[i] = static_cast<int64_t>(k);
      }
    }
    for_each_isa([&] {
      std::vector<int64_t> got(want.size());
      arg_extreme(x.data(), got.data(), 8, shape, greatest);
      REQUIRE(got == want);
    });
  }
}

}  // namespace
}  // namespace tract::kernels
