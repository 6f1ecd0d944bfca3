#include "core/kernels/conv/bottleneck.h"
#include "core/kernels/conv/direct.h"
#include "core/kernels/conv/pool.h"
#include "core/kernels/conv/winograd.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/layers.h"
#include "test/support/workers.h"

namespace tract::kernels::samples {
namespace {

WindowAxis draw_any_axis(Dice& dice, size_t most_outputs) {
  const size_t kernel = dice.between(1, 4);
  const size_t stride = dice.chance(2) ? 1 : dice.between(2, 3);
  return draw_axis(dice, kernel, stride, dice.chance(3) ? dice.between(2, 3) : 1, most_outputs);
}

WindowGeometry draw_window(Dice& dice) {
  return {dice.chance(3) ? 2U : 1U, draw_any_axis(dice, 5), draw_any_axis(dice, 9)};
}

Convolution draw_convolution(Dice& dice, const WindowGeometry& window, size_t groups, size_t inputs, size_t outputs,
                             bool outputs_first = false) {
  return {draw_filter(dice, window.y.kernel, window.x.kernel, inputs, groups * outputs, outputs_first),
          draw_epilogue(dice, groups * outputs), window, groups, groups * inputs + dice.between(0, 1)};
}

void check(const Layer& layer, const Convolution& conv, Dice& dice, bool plant, double tolerance = 2e-5,
           bool transposed = false) {
  std::vector<float> input = dice.floats(conv.window.input_pixels() * conv.input_stride);
  if (plant) dice.plant(input);
  require_layer_gives(layer, {.input = {input.data(), conv.input_stride}}, plain_convolution(conv, input, transposed),
                      conv.filter->taps().outputs(), conv.epilogue, dice, tolerance);
}

}  // namespace

TEST_CASE("convolutions of any window and grouping equal the plain sum") {
  const test::WorkersMustRun workers;
  for_each_seed(150, [](Dice& dice) {
    const size_t groups = dice.chance(4) ? 3 : 1;
    const Convolution conv =
        draw_convolution(dice, draw_window(dice), groups, dice.between(1, 9), dice.between(1, 70 / groups));
    check(*prepare_convolution(conv), conv, dice, true);
  });
}

TEST_CASE("every way to run one-tap windows over images of one line or column equals the plain sum") {
  for_each_seed(200, [](Dice& dice) {
    const auto axis = [&] {
      const auto input = static_cast<size_t>(dice.between(1, 3));
      const auto stride = static_cast<size_t>(dice.between(1, 3));
      return WindowAxis{.input = input, .output = divide_up(input, stride), .stride = stride};
    };
    const WindowGeometry window = {static_cast<size_t>(dice.between(1, 3)), axis(), axis()};
    const Convolution conv = draw_convolution(dice, window, 1, dice.between(1, 5), dice.between(1, 9));
    check(*prepare_convolution(conv), conv, dice, dice.chance(4));
  });
}

TEST_CASE("convolutions with very few outputs equal the plain sum") {
  const test::WorkersMustRun workers;
  for_each_seed(60, [](Dice& dice) {
    const Convolution conv = draw_convolution(dice, draw_window(dice), 1, dice.between(8, 70), dice.between(1, 4));
    check(*prepare_convolution(conv), conv, dice, true);
  });
}

TEST_CASE("convolutions whose outputs end halfway through a wide vector equal the plain sum") {
  const test::WorkersMustRun workers;
  for_each_seed(60, [](Dice& dice) {
    const size_t outputs = std::array{8, 16, 24, 40}[dice.between(0, 3)] - dice.between(0, 3);
    const WindowGeometry window = {1, draw_any_axis(dice, 3), draw_any_axis(dice, 30)};
    const Convolution conv = draw_convolution(dice, window, 1, dice.between(5, 40), outputs);
    check(DirectConv(whole_of(conv), conv.input_stride), conv, dice, true);
  });
}

TEST_CASE("a single row with many zeros equals the plain sum") {
  for_each_seed(40, [](Dice& dice) {
    const Convolution conv = draw_convolution(dice, {}, dice.between(1, 2), dice.between(2, 200), dice.between(1, 400));
    std::vector<float> input = dice.floats(conv.input_stride);
    for (float& value : input) value = std::max(value, 0.0F);
    if (dice.chance(4)) dice.plant(input);
    require_layer_gives(*prepare_convolution(conv), {.input = {input.data(), conv.input_stride}},
                        plain_convolution(conv, input), conv.filter->taps().outputs(), conv.epilogue, dice);
  });
}

TEST_CASE("zeros give +0 whether or not they are skipped, also with a bias of -0") {
  for_each_seed(1, [](Dice& dice) {
    constexpr size_t kInputs = 64, kOutputs = 128;
    const std::vector<float> weights = dice.floats(kInputs * kOutputs);
    const auto filter = std::make_shared<Filter>(Taps::dense(weights.data(), 1, 1, kInputs, kOutputs),
                                                 std::vector<float>(), std::vector(kOutputs, -0.0F));
    for (const size_t rows : {1, 6, 24}) {
      const auto layer = prepare_convolution({filter, {}, {.x = {rows, rows}}, 1, kInputs});
      const std::vector<float> zeros(rows * kInputs);
      std::vector<float> got(rows * kOutputs, -1);
      AlignedFloats scratch(layer->scratch_floats(1));
      layer->run({.input = {zeros.data(), kInputs},
                  .output = got.data(),
                  .output_stride = kOutputs,
                  .scratch = scratch.data()});
      CHECK(std::ranges::none_of(got, [](float value) { return std::signbit(value); }));
    }
  });
}

TEST_CASE("a zero that meets an infinite weight gives a NaN") {
  for_each_seed(1, [](Dice& dice) {
    for (const size_t rows : {1, 24}) {
      std::vector<float> weights = dice.floats(size_t{40} * 256);
      weights[300] = kInf;
      const auto filter = std::make_shared<Filter>(Taps::dense(weights.data(), 1, 1, 40, 256), std::vector<float>(),
                                                   std::vector<float>());
      const Convolution conv = {filter, {}, {.x = {rows, rows}}, 1, 40};
      const std::vector<float> zeros(rows * 40);
      const std::vector<float> want = plain_convolution(conv, zeros);
      REQUIRE(std::isnan(want[300 - 256]));
      require_layer_gives(*prepare_convolution(conv), {.input = {zeros.data(), 40}}, want, 256, {}, dice);
    }
  });
}

TEST_CASE("transposed convolutions equal the plain sum") {
  const test::WorkersMustRun workers;
  for_each_seed(100, [](Dice& dice) {
    WindowGeometry window = draw_window(dice);
    std::swap(window.y.input, window.y.output);
    std::swap(window.x.input, window.x.output);
    const Convolution conv = draw_convolution(dice, window, 1, dice.between(1, 12), dice.between(1, 20), true);
    check(*prepare_transposed_convolution(conv), conv, dice, true, 2e-5, true);
  });
}

TEST_CASE("depthwise convolutions equal the plain sum") {
  const test::WorkersMustRun workers;
  for_each_seed(200, [](Dice& dice) {
    WindowGeometry window = draw_window(dice);
    if (!dice.chance(4)) {
      const size_t kernel = 3 + 2 * dice.between(0, 2);
      const size_t stride = dice.between(1, 2);
      window.x = draw_axis(dice, kernel, stride, dice.chance(4) ? 2 : 1, 22);
    }
    const Convolution conv = draw_convolution(dice, window, dice.between(2, 36), 1, dice.chance(5) ? 2 : 1);
    check(*prepare_convolution(conv), conv, dice, true);
  });
}

TEST_CASE("depthwise convolutions of a few channels on long lines equal the plain sum") {
  const test::WorkersMustRun workers;
  for_each_seed(80, [](Dice& dice) {
    WindowGeometry window = draw_window(dice);
    window.x = draw_axis(dice, dice.between(1, 5), 1, dice.between(1, 3), 160);
    const Convolution conv = draw_convolution(dice, window, dice.between(2, 9), 1, dice.chance(5) ? 2 : 1);
    check(*prepare_convolution(conv), conv, dice, true);
  });
}

TEST_CASE("a small depthwise layer with many channels is shared out by channels") {
  const test::WorkersMustRun workers;
  for_each_seed(3, [](Dice& dice) {
    const WindowAxis axis = {.input = 7, .output = 7, .kernel = 5, .pad = 2};
    const Convolution conv = draw_convolution(dice, {1, axis, axis}, dice.between(700, 800), 1, 1);
    check(*prepare_convolution(conv), conv, dice, true);
  });
}

TEST_CASE("every Winograd transform equals the plain sum, with and without NaNs and infinities") {
  const test::WorkersMustRun workers;
  for_each_seed(120, [](Dice& dice) {
    constexpr Points kForms[] = {{1, 4}, {1, 6}, {1, 8}, {1, 10}, {4, 4}, {4, 6}, {6, 6}, {4, 8}, {6, 8}};
    Points points = kForms[dice.between(0, 8)];
    if (dice.chance(2)) std::swap(points.y, points.x);
    const auto axis = [&](size_t count, size_t most_plain_taps) {
      const size_t kernel = count == 1 ? dice.between(1, most_plain_taps) : dice.between(2, count - 1);
      const size_t stride = count == 1 ? dice.between(1, 2) : 1;
      return draw_axis(dice, kernel, stride, dice.chance(4) ? 2 : 1, 13);
    };
    const WindowGeometry window = {dice.chance(3) ? 2U : 1U, axis(points.y, 4), axis(points.x, 1)};
    const bool deep = dice.chance(4);
    const Convolution conv =
        draw_convolution(dice, window, 1, dice.between(1, deep ? 80 : 5), dice.between(1, deep ? 5 : 80));
    CAPTURE(points.y, points.x);
    check(WinogradConv(whole_of(conv), points), conv, dice, dice.chance(4), 1e-4);
  });
}

TEST_CASE("square Winograd tiles of whole vectors equal the plain sum") {
  const test::WorkersMustRun workers;
  for_each_seed(24, [](Dice& dice) {
    const auto axis = [&] { return draw_axis(dice, 3, 1, dice.chance(4) ? 2 : 1, 20); };
    const WindowGeometry window = {1, axis(), axis()};
    const Convolution conv = draw_convolution(dice, window, 1, 16, 16 * dice.between(1, 2));
    const size_t points = dice.chance(2) ? 4 : 6;
    check(WinogradConv(whole_of(conv), {points, points}), conv, dice, dice.chance(3), 1e-4);
  });
}

TEST_CASE("large weights give the same bits while a first run packs them as once they are stored") {
  const test::WorkersMustRun workers;
  for_each_seed(2, [](Dice& dice) {
    const WindowAxis axis = {.input = 5, .output = 5, .kernel = 3, .pad = 1};
    const Convolution conv = draw_convolution(dice, {1, axis, axis}, 1, 70, 200);
    check(DirectConv(whole_of(conv), conv.input_stride), conv, dice, true);
    check(WinogradConv(whole_of(conv), {6, 8}), conv, dice, false, 1e-4);
  });
}

TEST_CASE("Winograd is chosen for a wide 3x3 layer, and not for a strided or tiny one") {
  Dice dice(0);
  const auto chosen = [&](size_t side, size_t stride, size_t channels) {
    const WindowAxis axis = {.input = side * stride, .output = side, .kernel = 3, .stride = stride, .pad = 1};
    return WinogradConv::choose(whole_of(draw_convolution(dice, {1, axis, axis}, 1, channels, channels))).has_value();
  };
  CHECK(chosen(40, 1, 64));
  CHECK_FALSE(chosen(40, 2, 64));
  CHECK_FALSE(chosen(40, 1, 1));
  CHECK_FALSE(chosen(1, 1, 64));
}

TEST_CASE("a pointwise convolution scales its input by image and channel") {
  for_each_seed(20, [](Dice& dice) {
    const size_t side = dice.between(1, 12);
    const size_t inputs = dice.between(1, 40);
    const Convolution conv = draw_convolution(dice, {3, {side, side}, {side, side}}, 1, inputs, dice.between(1, 40));
    std::vector<float> input = dice.floats(conv.window.input_pixels() * conv.input_stride);
    dice.plant(input);
    const std::vector<float> factors = dice.floats(3 * inputs);
    std::vector<float> scaled = input;
    for (size_t pixel = 0; pixel < conv.window.input_pixels(); ++pixel) {
      for (size_t i = 0; i < inputs; ++i)
        scaled[pixel * conv.input_stride + i] *= factors[pixel / side / side * inputs + i];
    }
    require_layer_gives(*prepare_convolution(conv),
                        {.input = {input.data(), conv.input_stride}, .input_scale = factors.data()},
                        plain_convolution(conv, scaled), conv.filter->taps().outputs(), conv.epilogue, dice);
  });
}

TEST_CASE("a bottleneck equals its convolutions one after another") {
  const test::WorkersMustRun workers;
  for_each_seed(100, [](Dice& dice) {
    const WindowGeometry window = {dice.chance(3) ? 2U : 1U, draw_any_axis(dice, 12),
                                   draw_axis(dice, 3, dice.between(1, 2), 1, 12)};
    const size_t channels = dice.between(2, 20);
    const auto pointwise = [&](size_t height, size_t width, size_t inputs, size_t outputs) {
      return draw_convolution(dice, {window.batch, {height, height}, {width, width}}, 1, inputs, outputs);
    };
    std::optional<Convolution> expand = pointwise(window.y.input, window.x.input, 5, channels);
    Convolution depthwise = draw_convolution(dice, window, channels, 1, 1);
    std::optional<Convolution> project = pointwise(window.y.output, window.x.output, channels, 6);
    if (dice.chance(3)) (dice.chance(2) ? expand : project).reset();

    const size_t stride = expand.value_or(depthwise).input_stride;
    std::vector<float> input = dice.floats(window.input_pixels() * stride);
    dice.plant(input);
    std::vector<float> values = input;
    const auto pass_on = [&](Convolution& from, Convolution& to) {
      from.epilogue = {{.fn = ElementFn::Clamp, .min = -1, .max = 1}};
      values = apply_epilogue(from.epilogue, plain_convolution(from, values), {});
      to.input_stride = channels;
    };
    if (expand) pass_on(*expand, depthwise);
    if (project) pass_on(depthwise, *project);
    const Convolution last = project.value_or(depthwise);
    require_layer_gives(Bottleneck(expand, depthwise, project), {.input = {input.data(), stride}},
                        plain_convolution(last, values), last.filter->taps().outputs(), last.epilogue, dice);
  });
}

TEST_CASE("pools equal the plain maximum and average") {
  const test::WorkersMustRun workers;
  for_each_seed(100, [](Dice& dice) {
    const WindowGeometry window = draw_window(dice);
    const size_t channels = dice.between(1, 120);
    const bool is_max = dice.chance(2);
    std::vector<float> input = dice.floats(window.input_pixels() * channels);
    dice.plant(input);
    std::vector<float> want(window.output_pixels() * channels, is_max ? -kInf : 0);
    std::vector<float> counts(window.output_pixels());
    for_each_tap(window, false, [&](size_t to, size_t from, size_t, size_t) {
      ++counts[to];
      for (size_t c = 0; c < channels; ++c) {
        const float value = input[from * channels + c];
        float& result = want[to * channels + c];
        result = is_max && !std::isnan(value) ? std::max(result, value) : result + value;
      }
    });
    for (size_t i = 0; i < want.size() && !is_max; ++i) want[i] /= counts[i / channels];
    const Epilogue epilogue = draw_epilogue(dice, channels);
    require_layer_gives(PoolLayer(is_max ? PoolLayer::Kind::Max : PoolLayer::Kind::Average, window, channels, epilogue),
                        {.input = {input.data(), channels}}, want, channels, epilogue, dice);
  });
}

}  // namespace tract::kernels::samples
