#include <numeric>

#include "test/core/kernels/layers.h"
#include "test/support/workers.h"

namespace tract::kernels::samples {
namespace {

/// Runs `test(dice, precision, tolerance)`. The tolerance is for outputs of about unit size.
template <class Test>
void for_each_precision(unsigned seeds, Test test) {
  for_each_seed(seeds, [&](Dice& dice) {
    for (const auto& [precision, tolerance] : {std::pair{Precision::Int16, 1e-3}, {Precision::Int8, 8e-2}}) {
      INFO(precision_name(precision));
      if (usable_precision(precision) == precision) test(dice, precision, tolerance);
    }
  });
}

WindowAxis draw_small_axis(Dice& dice, size_t most_outputs) {
  const size_t kernel = dice.between(1, 3);
  const size_t stride = dice.between(1, 2);
  return draw_axis(dice, kernel, stride, dice.between(1, 2), most_outputs);
}

std::vector<float> multiply_rows(const std::shared_ptr<const Filter>& filter, Precision precision,
                                 std::span<const float> x) {
  const size_t inputs = filter->taps().inputs(), outputs = filter->taps().outputs(), rows = x.size() / inputs;
  const auto layer = prepare_convolution({filter, {}, {.x = {rows, rows}}, 1, inputs, precision});
  std::vector<float> y(rows * outputs);
  const AlignedFloats scratch(layer->scratch_floats(1));
  layer->run({.input = {x.data(), inputs}, .output = y.data(), .output_stride = outputs, .scratch = scratch.data()});
  return y;
}

std::shared_ptr<const Filter> filter_of(const std::vector<float>& weights, size_t outputs) {
  return std::make_shared<Filter>(Taps::dense(weights.data(), 1, 1, weights.size() / outputs, outputs),
                                  std::vector<float>(), std::vector<float>());
}

}  // namespace

TEST_CASE("block-scaled convolutions are near the plain sum, and have its NaNs and infinities") {
  const test::WorkersMustRun workers;
  for_each_precision(30, [](Dice& dice, Precision precision, double tolerance) {
    WindowGeometry window = {dice.chance(3) ? 2U : 1U, draw_small_axis(dice, 3), draw_small_axis(dice, 7)};
    const bool transposed = dice.chance(4);
    if (transposed) std::swap(window.y.input, window.y.output), std::swap(window.x.input, window.x.output);
    const size_t groups = !transposed && dice.chance(4) ? 2 : 1;
    const size_t inputs = dice.between(2, dice.chance(3) ? 140 : 20), outputs = groups * dice.between(1, 35);
    const Convolution conv = {draw_filter(dice, window.y.kernel, window.x.kernel, inputs, outputs, transposed),
                              draw_epilogue(dice, outputs),
                              window,
                              groups,
                              groups * inputs + 1,
                              precision};
    std::vector<float> input = dice.floats(window.input_pixels() * conv.input_stride);
    if (dice.chance(2)) dice.plant(input);
    require_layer_gives(*(transposed ? prepare_transposed_convolution(conv) : prepare_convolution(conv)),
                        {.input = {input.data(), conv.input_stride}}, plain_convolution(conv, input, transposed),
                        outputs, conv.epilogue, dice, tolerance);
  });
}

TEST_CASE("block-scaled dense layers are near the plain sum, however they are cut") {
  const test::WorkersMustRun workers;
  for_each_precision(12, [](Dice& dice, Precision precision, double tolerance) {
    const bool is_tall = dice.chance(2);
    const size_t rows = dice.between(1, is_tall ? 300 : 9), outputs = dice.between(1, is_tall ? 20 : 300);
    const size_t inputs = dice.chance(2) ? 128 * dice.between(1, 2) : dice.between(2, 300);
    const Convolution conv = {draw_filter(dice, 1, 1, inputs, outputs, dice.chance(2)),
                              draw_epilogue(dice, outputs),
                              {.x = {rows, rows}},
                              1,
                              inputs,
                              precision};
    std::vector<float> input = dice.floats(rows * inputs), scaled = input;
    if (dice.chance(2)) dice.plant(input);
    const std::vector<float> factors = dice.floats(dice.chance(3) ? inputs : 0, 0.5, 1);
    for (size_t i = 0; i < input.size(); ++i) scaled[i] = input[i] * (factors.empty() ? 1 : factors[i % inputs]);
    require_layer_gives(*prepare_convolution(conv),
                        {.input = {input.data(), inputs}, .input_scale = factors.empty() ? nullptr : factors.data()},
                        plain_convolution(conv, scaled), outputs, conv.epilogue, dice, tolerance);
  });
}

TEST_CASE("a row of a block-scaled product has the same bits in any batch") {
  for_each_precision(3, [](Dice& dice, Precision precision, double) {
    const size_t inputs = dice.between(100, 300), outputs = dice.between(60, 90), rows = 19;
    const auto filter = draw_filter(dice, 1, 1, inputs, outputs);
    std::vector<float> x = dice.floats(rows * inputs);
    x[3 * inputs] = 1e25F;
    dice.plant(x);
    const std::vector<float> together = multiply_rows(filter, precision, x);
    for (size_t row = 0; row < rows; ++row) {
      require_close(multiply_rows(filter, precision, std::span(x).subspan(row * inputs, inputs)),
                    std::span(together).subspan(row * outputs, outputs), 0, 0);
    }
  });
}

TEST_CASE("the largest sums of a block do not overflow, at any magnitude") {
  for_each_precision(1, [](Dice&, Precision precision, double tolerance) {
    for (const size_t inputs : {2, 6, 128, 256}) {
      for (const float x : {1.0F, -3e-20F, 1e-28F, 2e20F, -1e33F}) {
        for (const float weight : {1.0F, -1e-3F}) {
          CAPTURE(inputs, x, weight);
          const std::vector<float> weights(inputs, weight), want = {x * weight * static_cast<float>(inputs)};
          require_close(multiply_rows(filter_of(weights, 1), precision, std::vector(inputs, x)), want, tolerance / 4,
                        0);
        }
      }
    }
  });
}

TEST_CASE("an outlier spoils only its own block, and zeros give exactly zero") {
  for_each_precision(1, [](Dice& dice, Precision precision, double tolerance) {
    constexpr size_t kInputs = 256;
    std::vector<float> weights(kInputs, 0.0F), x = dice.floats(kInputs, 1, 2);
    std::fill(weights.begin() + kInputs / 2, weights.end(), 1.0F);
    x[0] = 1e9F;
    const std::vector<float> want = {std::accumulate(x.begin() + kInputs / 2, x.end(), 0.0F)};
    const auto filter = filter_of(weights, 1);
    require_close(multiply_rows(filter, precision, x), want, tolerance / 4, 0);
    CHECK(multiply_rows(filter, precision, std::vector(kInputs, 0.0F))[0] == 0);
  });
}

}  // namespace tract::kernels::samples
