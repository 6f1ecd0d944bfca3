#include "core/kernels/elementwise.h"

#include "core/kernels/threads.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"
#include "test/support/workers.h"

namespace tract::kernels {
namespace {

using namespace samples;
using enum ElementFn;

struct Operand {
  ElementInput layout;
  std::vector<float> values;
};

/// Dense, broadcast along some axes, or a slice of something larger.
Operand draw_operand(Dice& dice, const Shape& shape) {
  Operand operand{{Shape(shape.size(), 0), dice.between(0, 2)}};
  const bool broadcasts = dice.chance(2);
  int64_t extent = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (broadcasts && dice.chance(2)) continue;
    operand.layout.strides[axis] = extent;
    extent *= shape[axis] + (dice.chance(8) ? 2 : 0);
  }
  operand.values = dice.floats(extent + operand.layout.offset);
  if (extent > 20) dice.plant(operand.values);
  return operand;
}

void check_chain(Dice& dice, const Shape& shape, Threads& threads) {
  const Operand x[] = {draw_operand(dice, shape), draw_operand(dice, shape), draw_operand(dice, shape)};
  CAPTURE(shape, x[0].layout.strides, x[1].layout.strides, x[2].layout.strides);
  ElementProgram p;
  const int a = p.input(0), b = p.input(1), c = p.input(2);
  const int gated = p.add(Mul, p.add(Sigmoid, b), p.add(Tanh, a));
  const int cell = p.add(Add, p.add(Mul, c, p.constant(0.5F)), gated);
  p.outputs = {cell, p.add(Maximum, p.add(Sub, cell, a), p.add(Square, b)), c};

  const int64_t count = volume(shape);
  std::vector<float> want(3 * count);
  for (int64_t i = 0; i < count; ++i) {
    float v[3];
    for (int k = 0; k < 3; ++k) v[k] = x[k].values[x[k].layout.offset + offset_of(i, shape, x[k].layout.strides)];
    want[i] = v[2] / 2 + std::tanh(v[0]) / (1 + std::exp(-v[1]));
    want[count + i] = std::max(want[i] - v[0], v[1] * v[1]);
    want[2 * count + i] = v[2];
  }
  for_each_isa([&] {
    const Elementwise kernel(p, shape, {x[0].layout, x[1].layout, x[2].layout}, std::vector(3, Storage::F32));
    std::vector<std::byte> scratch(kernel.scratch_bytes(threads.count()));
    std::vector<float> got(3 * count);
    const void* in[] = {x[0].values.data(), x[1].values.data(), x[2].values.data()};
    void* out[] = {got.data(), got.data() + count, got.data() + 2 * count};
    kernel.run(in, out, scratch.data(), &threads);
    require_close(got, want, 1e-6, 1e-6);
  });
}

TEST_CASE("an element-wise program reads any broadcast or slice") {
  const test::WorkersMustRun workers;
  Dice dice(3);
  Threads one(1);
  for (int trial = 0; trial < 200; ++trial) check_chain(dice, dice.shape(dice.between(0, 4), 4000), one);
  check_chain(dice, {3, 0, 2}, one);
  Threads three(3);
  for (const Shape& shape : {Shape{40001}, {7, 5, 1100}, {5, 2300, 3}}) check_chain(dice, shape, three);
}

TEST_CASE("an element-wise program converts as it reads and writes") {
  const std::vector<uint8_t> pixels = {0, 3, 200, 255, 17, 1, 2, 99, 128, 7, 64};
  const int32_t limit = 17;
  ElementProgram p;
  const int pixel = p.input(0);
  p.outputs = {p.add(Less, p.input(1), pixel), p.add(Mul, pixel, p.constant(-0.5F))};
  for_each_isa([&] {
    const Elementwise kernel(p, Shape{11}, {{{1}, 0, Storage::U8}, {{0}, 0, Storage::I32}},
                             std::vector{Storage::Bool, Storage::I32});
    std::vector<std::byte> scratch(kernel.scratch_bytes(1));
    std::vector<uint8_t> above(11);
    std::vector<int32_t> halves(11);
    const void* in[] = {pixels.data(), &limit};
    void* out[] = {above.data(), halves.data()};
    kernel.run(in, out, scratch.data());
    REQUIRE(above == std::vector<uint8_t>{0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 1});
    REQUIRE(halves == std::vector<int32_t>{0, -1, -100, -127, -8, 0, -1, -49, -64, -3, -32});
  });
}

}  // namespace
}  // namespace tract::kernels
