#include "core/kernels/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/kernels/threads.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"
#include "test/support/workers.h"

namespace tract::kernels {
namespace {

using namespace samples;

struct Layout {
  Shape strides;
  int64_t start = 0;
  int64_t extent = 1;
};

/// Axes in any order, some with gaps, some backwards, and in a source some repeated.
Layout draw_layout(Dice& dice, const Shape& shape, bool may_repeat) {
  std::vector<size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (dice.chance(2)) std::shuffle(order.begin(), order.end(), dice.engine);
  Layout layout{Shape(shape.size(), 0)};
  for (size_t axis : order) {
    if (may_repeat && dice.chance(7)) continue;
    if (dice.chance(7)) layout.extent += dice.between(1, 3);
    const bool backwards = dice.chance(7);
    layout.strides[axis] = backwards ? -layout.extent : layout.extent;
    if (backwards) layout.start += layout.extent * (shape[axis] - 1);
    layout.extent *= shape[axis];
  }
  return layout;
}

void check(size_t size, const Shape& shape, const Layout& to, const Layout& from, Threads* threads = nullptr) {
  CAPTURE(size, shape, to.strides, from.strides);
  std::vector<char> source(from.extent * size);
  uint32_t noise = 1;
  for (char& byte : source) byte = static_cast<char>((noise = noise * 1664525 + 1013904223) >> 24);
  std::vector<char> want(to.extent * size, 7);
  std::vector<char> got = want;
  for (int64_t i = 0, count = volume(shape); i < count; ++i) {
    std::memcpy(&want[(to.start + offset_of(i, shape, to.strides)) * size],
                &source[(from.start + offset_of(i, shape, from.strides)) * size], size);
  }
  for_each_isa([&] {
    std::ranges::fill(got, 7);
    StridedCopy(size, shape, to.strides, from.strides).run(&got[to.start * size], &source[from.start * size], threads);
    REQUIRE(std::memcmp(got.data(), want.data(), got.size()) == 0);
  });
}

TEST_CASE("a strided copy moves every bit pattern as a plain loop does") {
  Dice dice(1);
  constexpr size_t kSizes[] = {1, 2, 4, 4, 4, 4, 8, 16};
  for (int trial = 0; trial < 1200; ++trial) {
    const Shape shape = dice.shape(dice.between(0, 4), 1500);
    const Layout to = draw_layout(dice, shape, false);
    check(kSizes[dice.between(0, 7)], shape, to, draw_layout(dice, shape, true));
  }
}

TEST_CASE("large transposes are right on several threads") {
  const test::WorkersMustRun workers;
  Threads threads(3);
  const auto floats = static_cast<int64_t>(cache_sizes().l2 / 4);  // a smaller copy is not shared out
  for (auto [rows, columns] :
       {std::pair<int64_t, int64_t>{3, floats / 3 + 1}, {floats / 3 + 1, 3}, {floats / 417 + 1, 417}}) {
    check(4, {rows, columns}, {{columns, 1}, 0, rows * columns}, {{1, rows}, 0, rows * columns}, &threads);
  }
}

TEST_CASE("bytes are transposed whether or not whole squares cover them") {
  const int64_t rows = GENERATE(15, 16, 33), columns = GENERATE(16, 47, 64);
  check(1, {rows, columns}, {{columns, 1}, 0, rows * columns}, {{1, rows}, 0, rows * columns});
}

TEST_CASE("a copy of no elements touches nothing, and a still target keeps the last") {
  strided_copy(nullptr, nullptr, 4, Shape{3, 0}, Shape{0, 1}, Shape{0, 1});
  check(4, {5, 3}, {{0, 1}, 0, 3}, {{3, 1}, 0, 15});
}

}  // namespace
}  // namespace tract::kernels
