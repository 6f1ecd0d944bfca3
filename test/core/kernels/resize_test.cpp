#include "core/kernels/resize.h"

#include "core/kernels/gather.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"

namespace tract::kernels {
namespace {

using namespace samples;

std::vector<Blend> draw_blends(Dice& dice, int64_t size) {
  std::vector<Blend> blends;
  for (float weight : dice.floats(dice.between(1, 12), 0, 1)) {
    blends.push_back({dice.between(0, size - 1), dice.between(0, size - 1), weight});
  }
  return blends;
}

TEST_CASE("resizing follows its tables") {
  Dice dice(10);
  for (int trial = 0; trial < 60; ++trial) {
    const size_t height = dice.between(1, 5), width = dice.between(1, 9), channels = 1 + trial % 20;
    const ImageBatch images{2, height, width, channels};
    std::vector<float> x = dice.floats(2 * height * width * channels);
    dice.plant(x);
    const std::vector<Blend> rows = draw_blends(dice, static_cast<int64_t>(height));
    const std::vector<Blend> columns = draw_blends(dice, static_cast<int64_t>(width));
    std::vector<float> blended, nearest;
    for (size_t image = 0; image < 2; ++image) {
      for (const Blend& row : rows) {
        for (size_t i = 0; i < columns.size() * channels; ++i) {
          const Blend& column = columns[i / channels];
          const auto at = [&](int64_t r, int64_t c) {
            return x[((image * height + r) * width + c) * channels + i % channels];
          };
          const auto along = [&](int64_t r) {
            return at(r, column.low) + (at(r, column.high) - at(r, column.low)) * column.weight;
          };
          blended.push_back(along(row.low) + (along(row.high) - along(row.low)) * row.weight);
          nearest.push_back(at(row.low, column.low));
        }
      }
    }
    std::vector<float> got(blended.size());
    for_each_isa([&] {
      std::vector<std::byte> scratch(bilinear_scratch_bytes(columns.size(), channels, 1));
      resize_bilinear(x.data(), images, rows, columns, got.data(), scratch.data());
      require_close(got, blended, 1e-6, 1e-6);
    });
    Shape near_rows, near_columns;
    for (const Blend& row : rows) near_rows.push_back(row.low);
    for (const Blend& column : columns) near_columns.push_back(column.low);
    resize_nearest(x.data(), images, sizeof(float), near_rows, near_columns, got.data());
    require_close(got, nearest, 0, 0);
  }
}

TEST_CASE("rows of every size are gathered") {
  const std::vector<int32_t> indices = {2, 0, 2, 1, 1, 0, 2};
  for (size_t bytes = 1; bytes < 80; ++bytes) {
    std::string table, want, got(indices.size() * bytes, ' ');
    for (size_t i = 0; i < 3 * bytes; ++i) table.push_back(static_cast<char>(i));
    for (int32_t index : indices) want += table.substr(index * bytes, bytes);
    gather_rows(got.data(), table.data(), bytes, indices);
    REQUIRE(got == want);
  }
}

}  // namespace
}  // namespace tract::kernels
