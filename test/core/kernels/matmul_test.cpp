#include "core/kernels/matmul.h"

#include <algorithm>

#include "core/kernels/batch_product.h"
#include "core/kernels/sparse_rows.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"
#include "test/support/workers.h"

namespace tract::kernels {

TEST_CASE("the matrix product equals the plain sum") {
  for_each_isa([] {
    for (unsigned seed = 0; seed < 300; ++seed) {
      samples::Dice dice(seed);
      const size_t rows = dice.chance(5) ? 1 : dice.between(0, 20);
      const size_t depth = dice.between(0, 37);
      const size_t columns = dice.chance(3) ? 8 * dice.between(0, 18) : dice.between(1, 90);
      const size_t a_stride = depth + dice.between(0, 3);
      const size_t c_stride = columns + dice.between(0, 3);
      const bool transposed = dice.chance(2);
      CAPTURE(seed, rows, depth, columns, transposed);

      std::vector<float> a = dice.floats(rows * a_stride);
      dice.plant(a);
      const std::vector<float> b = dice.floats(depth * columns);
      const std::vector<float> scale = dice.floats(columns);
      const std::vector<float> bias = dice.floats(columns);
      std::vector<float> got = dice.floats(rows * c_stride);
      std::vector<char> unaligned(b.size() * sizeof(float) + 1);
      std::copy_n(reinterpret_cast<const char*>(b.data()), unaligned.size() - 1, unaligned.data() + 1);
      const Matrix matrix = {unaligned.data() + 1, depth, columns, transposed ? 1 : columns, transposed ? depth : 1};

      Product product = {.rows = rows, .a = a.data(), .a_stride = a_stride, .c = got.data(), .c_stride = c_stride};
      product.prefetch = dice.chance(2);
      if (dice.chance(2)) product.bias = bias.data();
      if (dice.chance(2)) product.addend = got.data(), product.addend_stride = c_stride;
      if (dice.chance(2)) product.min = -0.5F, product.max = 1;

      std::vector<float> want = got;
      for (size_t i = 0; i < rows; ++i) {
        for (size_t j = 0; j < columns; ++j) {
          float sum = (product.bias ? bias[j] : 0) + (product.addend ? got[i * c_stride + j] : 0);
          for (size_t k = 0; k < depth; ++k) {
            sum += a[i * a_stride + k] * b[k * matrix.row_stride + j * matrix.column_stride] * scale[j];
          }
          want[i * c_stride + j] = std::clamp(sum, product.min, product.max);
        }
      }
      multiply(product, PackedMatrix(matrix, scale.data()).panels());
      samples::require_close(got, want, 1e-5, 5e-5);
    }
  });
}

TEST_CASE("a batch of products equals the plain sums on any number of threads") {
  const test::WorkersMustRun workers;
  Threads threads(2);
  for_each_isa([&] {
    for (unsigned seed = 0; seed < 30; ++seed) {
      samples::Dice dice(seed);
      const size_t rows = dice.between(1, 110);
      const size_t depth = dice.between(0, 40);
      const size_t columns = dice.between(1, 100);
      const bool flip_a = dice.chance(2);
      const bool flip_b = dice.chance(2);
      CAPTURE(seed);
      std::vector<BatchProduct::Pair> pairs = {{1, 0}, {0, 1}, {1, 1}};
      pairs.resize(dice.between(1, 3));
      std::vector<float> a = dice.floats(2 * rows * depth);
      std::vector<float> b = dice.floats(2 * depth * columns);
      dice.plant(dice.chance(2) ? a : b);
      std::vector<float> want(pairs.size() * rows * columns);
      for (size_t index = 0; index < want.size(); ++index) {
        const size_t i = index / columns % rows;
        const size_t j = index % columns;
        const float* left = a.data() + pairs[index / columns / rows].a * rows * depth;
        const float* right = b.data() + pairs[index / columns / rows].b * depth * columns;
        for (size_t k = 0; k < depth; ++k) {
          want[index] += left[flip_a ? k * rows + i : i * depth + k] * right[flip_b ? j * depth + k : k * columns + j];
        }
      }
      const BatchProduct product(pairs, rows, depth, columns, flip_a, flip_b);
      const AlignedFloats scratch(product.scratch_floats(2));
      std::vector<float> got(want.size(), 7);
      product.run(a.data(), b.data(), got.data(), scratch.data(), threads);
      samples::require_close(got, want, 1e-5, 5e-5);

      Threads one;
      product.run(a.data(), b.data(), want.data(), scratch.data(), one);
      samples::require_close(got, want, 0, 0);
    }
  });
}

TEST_CASE("skipping zeros changes no bit of a product") {
  for_each_isa([] {
    for (unsigned seed = 0; seed < 60; ++seed) {
      samples::Dice dice(seed);
      const size_t rows = dice.between(12, 20);
      const size_t taps = dice.between(1, 2);
      const size_t depth = taps * dice.between(32, 150);
      const size_t columns = dice.chance(2) ? dice.between(60, 400) : 16 * dice.between(2, 21);
      CAPTURE(seed, rows, depth, columns);
      std::vector<float> a = dice.floats(rows * depth, -4, 2);
      for (float& value : a) value = std::max(value, 0.0F);
      dice.plant(a);
      const std::vector<float> b = dice.floats(depth * columns);
      const std::vector<float> extra = dice.floats(rows * columns);
      const PackedMatrix packed({b.data(), depth, columns, columns});
      const size_t floats = sparse_scratch_floats(packed.panels().layout, taps, rows);
      if (floats == 0) continue;

      const size_t tap_offsets[] = {depth - depth / taps, 0};
      Product product = {.rows = rows,
                         .a = a.data(),
                         .a_stride = depth,
                         .c_stride = columns,
                         .tap_offsets = tap_offsets,
                         .taps = taps};
      product.prefetch = dice.chance(2);
      if (dice.chance(2)) product.bias = extra.data(), product.min = 0;
      if (dice.chance(2)) product.addend = extra.data(), product.addend_stride = columns;
      std::vector<float> want(rows * columns);
      product.c = want.data();
      multiply(product, packed.panels());

      std::vector<float> got(rows * columns);
      std::vector<float> scratch(floats + 1, 7);
      product.c = got.data();
      multiply_skipping_zeros(product, packed.panels(), scratch.data());
      samples::require_close(got, want, 0, 0);
      CHECK(scratch.back() == 7);
      CHECK(std::count(scratch.begin(), scratch.end(), 7) < scratch.size());
    }
  });
}

}  // namespace tract::kernels
