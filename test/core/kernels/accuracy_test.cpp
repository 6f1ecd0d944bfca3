// Convolutions on hard inputs. Each output's error must come from its own window, whatever lies beside it.

#include <numeric>

#include "core/kernels/conv/winograd.h"
#include "core/kernels/gated_conv.h"
#include "test/core/kernels/layers.h"
#include "test/support/workers.h"

namespace tract::kernels::samples {
namespace {

constexpr double kAllowedError = 1e-5;

enum class Input { HotPixels, HotValues, HotChannel, ZeroRegions, Dots, LargeMean, Slope, Extremes, NotFinite, Count };

std::vector<float> draw_hard_input(Dice& dice, size_t pixels, size_t channels) {
  const auto kind = static_cast<Input>(dice.between(0, static_cast<int>(Input::Count) - 1));
  UNSCOPED_INFO("input of kind " << static_cast<int>(kind));
  std::vector<float> values = dice.floats(pixels * channels);
  // From the ratios that a guard only just lets through, up to those that leave no digit.
  const float large = std::exp2(static_cast<float>(dice.between(2, dice.chance(2) ? 14 : 60)) / 2);
  bool is_dark = false;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    const std::span<float> own(&values[pixel * channels], channels);
    const auto scale = [&](float factor) {
      for (float& value : own) value *= factor;
    };
    is_dark = is_dark != dice.chance(40);
    switch (kind) {
      case Input::HotPixels: scale(dice.chance(30) ? large : 1); break;
      case Input::HotValues: own[0] *= dice.chance(30) ? large : 1; break;
      case Input::HotChannel: own[0] *= 100 * (dice.chance(30) ? large : 1); break;
      case Input::ZeroRegions: scale(is_dark ? 0 : 1); break;
      case Input::Dots: scale(dice.chance(30) ? 1 : 0); break;
      case Input::LargeMean: std::ranges::for_each(own, [&](float& value) { value += large; }); break;
      case Input::Slope: scale(std::exp2(static_cast<float>(pixel % 23))); break;
      // Their squares underflow or overflow.
      case Input::Extremes: scale((large > 30 ? 1e-28F : 1e20F) * (dice.chance(30) ? 1e5F : 1)); break;
      default: break;
    }
  }
  if (kind == Input::NotFinite) dice.plant(values);
  return values;
}

std::shared_ptr<Filter> filter_from(std::vector<float> weights, const WindowGeometry& window, size_t inputs,
                                    std::vector<float> bias = {}) {
  const auto kept = std::make_shared<std::vector<float>>(std::move(weights));
  const size_t outputs = kept->size() / (window.y.kernel * window.x.kernel * inputs);
  return std::make_shared<Filter>(Taps::dense(kept->data(), window.y.kernel, window.x.kernel, inputs, outputs),
                                  std::vector<float>(), std::move(bias), [kept] {});
}

/// Its output channels are in turn noise, positive, of sum zero, and mostly about the first input channel.
std::shared_ptr<Filter> draw_hard_filter(Dice& dice, const WindowGeometry& window, size_t inputs, size_t outputs) {
  const size_t depth = window.y.kernel * window.x.kernel * inputs;
  std::vector<float> weights(depth * outputs);
  for (size_t column = 0; column < outputs; ++column) {
    const std::vector<float> own = dice.floats(depth, column % 4 == 1 ? 0.5F : -1, 1);
    const float mean = column % 4 == 2 ? std::accumulate(own.begin(), own.end(), 0.0F) / static_cast<float>(depth) : 0;
    for (size_t i = 0; i < depth; ++i)
      weights[i * outputs + column] = (own[i] - mean) * (column % 4 == 3 && i % inputs != 0 ? 1e-3F : 1);
  }
  return filter_from(weights, window, inputs, dice.floats(dice.chance(2) ? outputs : 0));
}

struct Exact {
  double value = 0;
  double allowed = 0;  ///< 0 for a window of zeros
};

std::vector<Exact> exact_convolution(const Convolution& conv, const std::vector<float>& input) {
  const Taps& taps = conv.filter->taps();
  const size_t inputs = taps.inputs(), outputs = taps.outputs(), group_outputs = outputs / conv.groups;
  const float* weights = taps.first.at(0, 0);
  std::vector<double> filter_energies(outputs), window_energies(conv.window.output_pixels() * outputs);
  for (size_t i = 0; i < taps.height * taps.width * inputs * outputs; ++i)
    filter_energies[i % outputs] += double{weights[i]} * weights[i];
  std::vector<Exact> all(window_energies.size());
  for_each_tap(conv.window, false, [&](size_t to, size_t from, size_t y, size_t x) {
    for (size_t o = 0; o < outputs; ++o) {
      const float* values = &input[from * conv.input_stride + o / group_outputs * inputs];
      const float* column = weights + (y * taps.width + x) * inputs * outputs + o;
      double sum = 0, energy = 0;
      for (size_t i = 0; i < inputs; ++i) {
        sum += double{values[i]} * column[i * outputs];
        energy += double{values[i]} * values[i];
      }
      all[to * outputs + o].value += sum;
      window_energies[to * outputs + o] += energy;
    }
  });
  for (size_t i = 0; i < all.size(); ++i) {
    if (const float* bias = conv.filter->bias(i % outputs)) all[i].value += *bias;
    if (window_energies[i] == 0) continue;
    const double last_digits = 0x1p-22 * std::abs(all[i].value);
    all[i].allowed = kAllowedError * std::sqrt(window_energies[i] * filter_energies[i % outputs]) + last_digits;
  }
  return all;
}

/// `run(output, scratch, threads)` must keep within each bound, with the same numbers on one thread as on three.
template <class Kernel, class Run>
void require_within(const Kernel& kernel, const std::vector<Exact>& want, Run run) {
  static Threads threads(3);
  std::vector<float> alone(want.size(), 7), shared = alone;
  const AlignedFloats scratch(kernel.scratch_floats(3));
  std::fill_n(scratch.data(), kernel.scratch_floats(3), kNan);
  run(alone.data(), scratch.data(), nullptr);
  run(shared.data(), scratch.data(), &threads);
  for (size_t i = 0; i < want.size(); ++i) {
    const auto [value, allowed] = want[i];
    const bool is_right = std::isnan(value)   ? std::isnan(alone[i])
                          : std::isinf(value) ? alone[i] == value
                                              : std::abs(alone[i] - value) <= allowed;
    if (!is_right)
      FAIL("element " << i << " is " << alone[i] << ", not " << value << ": " << (alone[i] - value) / allowed
                      << " times the bound");
  }
  require_close(shared, alone, 0, 0);
}

void require_within(const Layer& layer, const Convolution& conv, const std::vector<float>& input,
                    const std::vector<Exact>& want) {
  require_within(layer, want, [&](float* output, float* scratch, Threads* threads) {
    layer.run({{input.data(), conv.input_stride}, output, conv.filter->taps().outputs(), {}, scratch, threads});
  });
}

WindowGeometry same_window(size_t side, size_t kernel) {
  const WindowAxis axis = {.input = side, .output = side, .kernel = kernel, .pad = static_cast<ptrdiff_t>(kernel / 2)};
  return {1, axis, axis};
}

TEST_CASE("every Winograd transform keeps each output's error to its own window") {
  const test::WorkersMustRun workers;
  for_each_seed(150, [](Dice& dice) {
    constexpr Points kForms[] = {{1, 4}, {1, 6}, {1, 8}, {1, 10}, {4, 4}, {4, 6}, {6, 6}, {6, 6}, {4, 8}, {6, 8}};
    Points points = kForms[dice.between(0, 9)];
    if (dice.chance(2)) std::swap(points.y, points.x);
    const auto axis = [&](size_t count, size_t max_plain_taps) {
      const size_t taps =
          count == 1 ? dice.between(1, max_plain_taps) : dice.between(std::max<int>(2, int(count) - 5), count - 1);
      return draw_axis(dice, taps, count == 1 ? dice.between(1, 2) : 1, dice.chance(4) ? 2 : 1, count == 1 ? 5 : 24);
    };
    const WindowGeometry window = {dice.chance(4) ? 2U : 1U, axis(points.y, 3), axis(points.x, 1)};
    const size_t inputs = dice.chance(8) ? 16 * dice.between(1, 8) : dice.between(1, 9);
    const Convolution conv = {draw_hard_filter(dice, window, inputs, 4), {}, window, 1, inputs};
    const std::vector<float> input = draw_hard_input(dice, window.input_pixels(), inputs);
    CAPTURE(points.y, points.x, inputs);
    require_within(WinogradConv(whole_of(conv), points), conv, input, exact_convolution(conv, input));
  });
}

TEST_CASE("whichever kernel is chosen keeps each output's error to its own window") {
  const test::WorkersMustRun workers;
  for_each_seed(30, [](Dice& dice) {
    const WindowGeometry window = same_window(dice.between(1, 12), 1 + 2 * dice.between(0, 1));
    const bool is_depthwise = dice.chance(4);
    const size_t channels = 16 * dice.between(1, 2), outputs = is_depthwise ? channels : dice.between(1, 80);
    const Convolution conv = {draw_hard_filter(dice, window, is_depthwise ? 1 : channels, outputs),
                              {},
                              window,
                              is_depthwise ? channels : 1,
                              channels};
    const std::vector<float> input = draw_hard_input(dice, window.input_pixels(), channels);
    require_within(*prepare_convolution(conv), conv, input, exact_convolution(conv, input));
  });
}

TEST_CASE("a gated convolution keeps each output's error to its own window") {
  const test::WorkersMustRun workers;
  for_each_seed(40, [](Dice& dice) {
    const WindowGeometry window = {
        dice.chance(3) ? 2U : 1U, {}, draw_axis(dice, dice.between(2, 5), 1, dice.between(1, 3), 150)};
    const size_t inputs = dice.between(1, 20), outputs = dice.between(1, 20);
    const Convolution signal = {draw_hard_filter(dice, window, inputs, outputs), {}, window, 1, inputs};
    const Convolution opening = {draw_hard_filter(dice, window, inputs, outputs), {}, window, 1, inputs};
    const std::vector<float> input = draw_hard_input(dice, window.input_pixels(), inputs);
    std::vector<Exact> want = exact_convolution(signal, input);
    const std::vector<Exact> openings = exact_convolution(opening, input);
    for (size_t i = 0; i < want.size(); ++i) {
      const double value = std::tanh(want[i].value) / (1 + std::exp(-openings[i].value));
      // Neither function has a slope above 1, and a signal of 0 stays 0.
      const double passed_on = want[i].allowed + openings[i].allowed;
      want[i] = {value, value == 0 && want[i].allowed == 0 ? 0 : 1e-6 + (std::isfinite(passed_on) ? passed_on : 0)};
    }
    const GatedConv gated(std::make_shared<GatedConv::Weights>(signal.filter, opening.filter, dice.chance(2) ? 6 : 8),
                          window.x, window.batch);
    require_within(gated, want,
                   [&](float* y, float* scratch, Threads* threads) { gated.run(input.data(), y, scratch, threads); });
  });
}

TEST_CASE("sums of whole numbers are exact, and a bias rounds them once") {
  for_each_seed(16, [](Dice& dice) {
    const WindowGeometry window = same_window(dice.chance(4) ? 1 : 12, dice.chance(3) ? 1 : 3);
    const bool is_depthwise = dice.chance(4);
    const size_t channels = 32, inputs = is_depthwise ? 1 : channels, outputs = is_depthwise ? channels : 64;
    const auto whole = [&](size_t count, float low) {
      std::vector<float> values = dice.floats(count, low, 40);
      for (float& value : values) value = std::round(value);
      return values;
    };
    std::vector<float> input = whole(window.input_pixels() * channels, -60);
    for (float& value : input) value = std::max(value, 0.0F);
    const auto filter = filter_from(whole(window.y.kernel * window.x.kernel * inputs * outputs, -40), window, inputs,
                                    dice.floats(outputs, 0, dice.chance(2) ? 1 : 1e9F));
    const Convolution conv = {filter, {}, window, channels / inputs, channels};
    std::vector<Exact> want = exact_convolution(conv, input);
    for (Exact& one : want) one = {static_cast<float>(one.value), 0};
    require_within(*prepare_convolution(conv), conv, input, want);
  });
}

TEST_CASE("one output channel with exact sums or many zeros keeps a filter from Winograd") {
  constexpr size_t kChannels = 64;
  Dice dice(0);
  const WindowGeometry window = same_window(40, 3);
  const auto is_chosen = [&](auto last_column) {
    std::vector<float> weights = dice.floats(9 * kChannels * kChannels);
    for (size_t row = 0; row < 9 * kChannels; ++row) {
      float& weight = weights[(row + 1) * kChannels - 1];
      weight = last_column(row, weight);
    }
    return WinogradConv::choose(whole_of({filter_from(weights, window, kChannels), {}, window})).has_value();
  };
  CHECK(is_chosen([](size_t, float weight) { return weight; }));
  CHECK(is_chosen([](size_t, float) { return 0.0F; }));
  CHECK_FALSE(is_chosen([](size_t, float weight) { return std::round(50 * weight); }));
  CHECK_FALSE(is_chosen([](size_t, float weight) { return std::round(50 * weight) / 128; }));
  CHECK_FALSE(is_chosen([](size_t, float weight) { return std::copysign(0.37F, weight); }));
  CHECK_FALSE(is_chosen([](size_t row, float weight) { return row % kChannels == 5 ? weight : 0; }));
  CHECK(is_chosen([](size_t row, float weight) { return row % 100 == 0 ? 0 : weight; }));
  CHECK_FALSE(is_chosen([](size_t row, float weight) { return row / kChannels == 8 ? 0 : weight; }));
  CHECK_FALSE(is_chosen([](size_t row, float weight) { return row / kChannels == 4 && row % 2 == 1 ? 0 : weight; }));
  CHECK_FALSE(is_chosen([](size_t row, float weight) { return row % 4 == 3 ? 0 : weight; }));
  CHECK_FALSE(is_chosen([](size_t, float weight) { return std::abs(weight) < 0.3F ? 0 : weight; }));
}

TEST_CASE("a causal filter gives exactly zero where all that it sees is black") {
  constexpr size_t kSide = 24, kChannels = 32, kBlackLines = 10, kLine = kSide * kChannels;
  Dice dice(0);
  const auto window = same_window(kSide, 3);
  std::vector<float> weights = dice.floats(9 * kChannels * kChannels), input = dice.floats(kSide * kLine);
  std::fill(weights.begin() + 6 * kChannels * kChannels, weights.end(), 0.0F);
  std::fill_n(input.begin(), kBlackLines * kLine, 0.0F);
  const Convolution conv = {filter_from(weights, window, kChannels), {}, window, 1, kChannels};
  std::vector<Exact> want = exact_convolution(conv, input);
  std::fill_n(want.begin(), kBlackLines * kLine, Exact());
  require_within(*prepare_convolution(conv), conv, input, want);
}

TEST_CASE("the guard leaves ordinary activations to the tiles, and picks only the windows beside an outlier") {
  for_each_seed(1, [](Dice& dice) {
    constexpr size_t kSide = 24, kChannels = 32;
    const WinogradGuard guard(same_window(kSide, 3), {6, 6}, kChannels, 0.3);
    const AlignedFloats scratch(guard.scratch_floats(1));
    std::vector<float> input = dice.floats(kSide * kSide * kChannels);
    for (float& value : input) value = std::max(value, 0.0F);
    const auto count = [&](Route route) {
      return std::ranges::count(guard.run({input.data(), kChannels}, scratch.data(), nullptr, [] { return true; }),
                                route);
    };
    CHECK(count(Route::Direct) == 0);
    float& inside_a_tile = input[(5 * kSide + 5) * kChannels];
    inside_a_tile = 1e4;
    CHECK(count(Route::Direct) == 16 - 9);
    std::ranges::fill(input, 0.0F);
    inside_a_tile = 1;
    CHECK(count(Route::Direct) == 0);
    CHECK(count(Route::Zeros) == 16 - 9);
  });
}

}  // namespace
}  // namespace tract::kernels::samples
