#include "core/kernels/normalise.h"

#include "core/kernels/threads.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"
#include "test/support/workers.h"

namespace tract::kernels {
namespace {

using namespace samples;

std::vector<float> plain_softmax(const std::vector<float>& x, size_t columns, bool log) {
  std::vector<float> y(x.size());
  for (size_t row = 0; row < x.size(); row += columns) {
    const double top = *std::ranges::max_element(std::span(x).subspan(row, columns));
    double sum = 0;
    for (size_t i = row; i < row + columns; ++i) sum += std::exp(x[i] - top);
    for (size_t i = row; i < row + columns; ++i) {
      y[i] = static_cast<float>(log ? x[i] - top - std::log(sum) : std::exp(x[i] - top) / sum);
    }
  }
  return y;
}

constexpr std::pair<size_t, size_t> kMatrices[] = {{1, 1},   {1, 5},  {70, 2},  {131, 3},  {20, 7},
                                                   {20, 13}, {9, 16}, {11, 37}, {90, 300}, {4, 5003}};

TEST_CASE("softmax agrees with its definition, also in place") {
  const test::WorkersMustRun workers;
  Dice dice(7);
  Threads threads(2);
  for (const auto& size : kMatrices) {
    const size_t rows = size.first, columns = size.second;
    std::vector<float> x = dice.floats(rows * columns, 90, 120);
    if (rows > 1) dice.plant(x);
    for (bool log : {false, true}) {
      const std::vector<float> want = plain_softmax(x, columns, log);
      for_each_isa([&] {
        std::vector<float> y = x;
        (log ? log_softmax : softmax)(y.data(), y.data(), rows, columns, &threads);
        require_close(y, want, 1e-6, log ? 1e-6 : 0);
      });
    }
  }
}

TEST_CASE("layer norm is accurate far from zero") {
  Dice dice(8);
  for (const auto& size : kMatrices) {
    const size_t rows = size.first, columns = size.second;
    std::vector<float> x = dice.floats(rows * columns, 98, 102);
    if (rows > 1) dice.plant(x);
    const std::vector<float> scale = dice.floats(columns), offset = dice.floats(columns);
    std::vector<float> want(x.size());
    for (size_t row = 0; row < x.size(); row += columns) {
      double mean = 0, variance = 0;
      for (size_t i = 0; i < columns; ++i) mean += x[row + i] / static_cast<double>(columns);
      for (size_t i = 0; i < columns; ++i) variance += std::pow(x[row + i] - mean, 2) / static_cast<double>(columns);
      for (size_t i = 0; i < columns; ++i) {
        want[row + i] = static_cast<float>((x[row + i] - mean) / std::sqrt(variance + 0.25) * scale[i] + offset[i]);
      }
    }
    for_each_isa([&] {
      std::vector<float> y = x;
      layer_norm(y.data(), y.data(), rows, columns, scale.data(), offset.data(), 0.25F);
      require_close(y, want, 1e-6, 6e-5);
    });
  }
}

}  // namespace
}  // namespace tract::kernels
