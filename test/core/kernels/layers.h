#pragma once

// Plain references for the layers of core/kernels/conv, and a way to hold a layer against them.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>
#include <vector>

#include "core/kernels/conv/convolution.h"
#include "test/core/kernels/each_isa.h"
#include "test/core/kernels/samples.h"

namespace tract::kernels::samples {

/// Runs `test(dice)` for each seed on each instruction set.
template <class Test>
void for_each_seed(unsigned seeds, Test test) {
  for_each_isa([&] {
    for (unsigned seed = 0; seed < seeds; ++seed) {
      CAPTURE(seed);
      Dice dice(seed);
      test(dice);
    }
  });
}

/// An axis whose padding, before and after, is anything from none to more than the kernel spans.
inline WindowAxis draw_axis(Dice& dice, size_t kernel, size_t stride, size_t dilation, size_t most_outputs) {
  WindowAxis axis = {.output = static_cast<size_t>(dice.between(1, most_outputs)),
                     .kernel = kernel,
                     .stride = stride,
                     .dilation = dilation};
  const auto reach = static_cast<int64_t>(axis.reach());
  const int64_t most_pad = dice.chance(3) ? 0 : kernel * dilation;
  axis.pad = dice.between(0, std::min(most_pad, reach - 1));
  axis.input = std::max<int64_t>(1, reach - axis.pad - dice.between(0, most_pad)) + dice.between(0, stride - 1);
  return axis;
}

inline Epilogue draw_epilogue(Dice& dice, size_t channels) {
  using enum ElementFn;
  Epilogue steps;
  if (dice.chance(3)) steps.push_back({.fn = Add});
  if (dice.chance(2)) steps.push_back({.fn = Clamp, .min = -1, .max = 2});
  while (dice.chance(3)) {
    const ElementFn fn = std::array{Add, Sub, Mul, Prelu, Clamp, Tanh}[dice.between(0, 5)];
    steps.push_back({.fn = fn, .operand_first = arity(fn) == 2 && dice.chance(2), .min = 0});
    if (dice.chance(2)) steps.back().constants = dice.floats(dice.chance(2) ? channels : 1, -1, 1);
  }
  return steps;
}

inline float apply_step(const EpilogueStep& step, float x, float y) {
  if (step.operand_first) std::swap(x, y);
  switch (step.fn) {
    case ElementFn::Add: return x + y;
    case ElementFn::Sub: return x - y;
    case ElementFn::Mul: return x * y;
    case ElementFn::Prelu: return x > 0 ? x : x * y;
    case ElementFn::Clamp: return std::clamp(x, step.min, step.max);
    default: return std::tanh(x);
  }
}

/// `values` and `operand` are dense.
inline std::vector<float> apply_epilogue(const Epilogue& epilogue, std::vector<float> values,
                                         const std::vector<float>& operand) {
  for (const EpilogueStep& step : epilogue) {
    for (size_t i = 0; i < values.size(); ++i) {
      const float given = operand.empty() ? 0 : operand[i];
      values[i] =
          apply_step(step, values[i], step.constants.empty() ? given : step.constants[i % step.constants.size()]);
    }
  }
  return values;
}

/// Weights that keep outputs near unit size, at an odd address.
inline std::shared_ptr<Filter> draw_filter(Dice& dice, size_t height, size_t width, size_t inputs, size_t outputs,
                                           bool outputs_first = false) {
  const float size = 1 / std::sqrt(static_cast<float>(height * width * inputs));
  const std::vector<float> weights = dice.floats(height * width * inputs * outputs, -size, size);
  auto bytes = std::make_shared<std::vector<char>>(weights.size() * sizeof(float) + 1);
  std::memcpy(bytes->data() + 1, weights.data(), bytes->size() - 1);
  Taps taps = Taps::dense(bytes->data() + 1, height, width, inputs, outputs);
  if (outputs_first) taps.first = {taps.first.data, inputs, outputs, 1, inputs};
  std::vector<float> scale = dice.floats(dice.chance(2) ? outputs : 0);
  return std::make_shared<Filter>(taps, scale, dice.floats(dice.chance(2) ? outputs : 0), [bytes] {});
}

/// Calls `visit(output pixel, input pixel, y tap, x tap)` for each tap that is inside the image.
template <class Visit>
void for_each_tap(const WindowGeometry& window, bool transposed, Visit visit) {
  const auto& [batch, y, x] = window;
  const size_t height = transposed ? y.input : y.output;
  const size_t width = transposed ? x.input : x.output;
  const size_t far_height = transposed ? y.output : y.input;
  const size_t far_width = transposed ? x.output : x.input;
  for (size_t pixel = 0; pixel < batch * height * width; ++pixel) {
    for (size_t tap = 0; tap < y.kernel * x.kernel; ++tap) {
      const size_t row = pixel / width % height * y.stride + tap / x.kernel * y.dilation - y.pad;
      const size_t column = pixel % width * x.stride + tap % x.kernel * x.dilation - x.pad;
      if (row >= far_height || column >= far_width) continue;
      const size_t far = (pixel / width / height * far_height + row) * far_width + column;
      visit(transposed ? far : pixel, transposed ? pixel : far, tap / x.kernel, tap % x.kernel);
    }
  }
}

/// The convolution before its epilogue.
inline std::vector<float> plain_convolution(const Convolution& conv, const std::vector<float>& input,
                                            bool transposed = false) {
  const Filter& filter = *conv.filter;
  const size_t inputs = filter.taps().inputs();
  const size_t outputs = filter.taps().outputs();
  std::vector<float> result(conv.window.output_pixels() * outputs);
  for_each_tap(conv.window, transposed, [&](size_t to, size_t from, size_t y, size_t x) {
    const Matrix tap = filter.taps().at(y, x);
    for (size_t o = 0; o < outputs; ++o) {
      const float* values = &input[from * conv.input_stride + o / (outputs / conv.groups) * inputs];
      const char* weights = reinterpret_cast<const char*>(tap.at(0, o));
      float sum = 0;
      for (size_t i = 0; i < inputs; ++i) {
        float weight;
        std::memcpy(&weight, weights + i * tap.row_stride * sizeof weight, sizeof weight);
        sum += values[i] * weight;
      }
      result[to * outputs + o] += sum;
    }
  });
  for (size_t i = 0; i < result.size(); ++i) {
    if (filter.scale(0) != nullptr) result[i] *= *filter.scale(i % outputs);
    if (filter.bias(0) != nullptr) result[i] += *filter.bias(i % outputs);
  }
  return result;
}

/// Runs `layer` on one thread and then on three, into a wider tensor. It must give `sums` after `epilogue`, the same
/// bits both times, and leave the other channels and the memory after its scratch alone.
inline void require_layer_gives(const Layer& layer, LayerRun run, const std::vector<float>& sums, size_t channels,
                                const Epilogue& epilogue, Dice& dice, double tolerance = 2e-5) {
  static Threads threads(3);
  const std::vector<float> operand = dice.floats(sums.size());
  const std::vector<float> dense = apply_epilogue(epilogue, sums, operand);
  run.output_stride = channels + dice.between(0, 1) * 3;
  std::vector<float> want(sums.size() / channels * run.output_stride, 7);
  for (size_t i = 0; i < dense.size(); ++i) want[i / channels * run.output_stride + i % channels] = dense[i];

  const Pixels operands[] = {{operand.data(), channels}};
  run.operands = operands;
  for (Threads* workers : {static_cast<Threads*>(nullptr), &threads}) {
    std::vector<float> got(want.size(), 7);
    run.threads = workers;
    const size_t floats = layer.scratch_floats(run.workers());
    const AlignedFloats scratch(floats + 64);
    std::fill_n(scratch.data(), floats, kNan);
    std::fill_n(scratch.data() + floats, 64, 7);
    run.output = got.data();
    run.scratch = scratch.data();
    layer.run(run);
    REQUIRE(std::count(run.scratch + floats, run.scratch + floats + 64, 7) == 64);
    require_close(got, want, tolerance, tolerance);
    want = got;
    tolerance = 0;
  }
}

}  // namespace tract::kernels::samples
