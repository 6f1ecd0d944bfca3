#include "core/kernels/conv/winograd_transforms.h"

#include <cstring>

#include "core/kernels/conv/winograd_points.h"
#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/conv/winograd_transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/conv/winograd_outputs-inl.h"
#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;
using namespace winograd;

/// The sum of every second input from `first` on, weighted by a monic polynomial of that degree.
template <size_t Degree>
HWY_INLINE Vector weigh(const Vector* first, const float* polynomial) {
  Vector total = first[2 * Degree];
  TRACT_UNROLL for (size_t i = Degree; i > 0; --i) total = scaled_add(first[2 * i - 2], polynomial[i - 1], total);
  return total;
}

template <size_t N>
HWY_INLINE void find_points(const Vector (&inputs)[N], Vector (&points)[N]) {
  constexpr size_t kPairs = N / 2 - 1;
  constexpr const Coefficients<N>& k = kCoefficients<N>;
  points[0] = weigh<kPairs>(inputs, k.vanishing[kPairs]);
  TRACT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
    const Vector even = weigh<kPairs - 1>(inputs + 2, k.vanishing[pair]);
    const Vector odd = weigh<kPairs - 1>(inputs + 1, k.vanishing[pair]);
    const float p = k.power[pair][1];
    points[2 * pair + 1] = scaled_add(odd, p, even);
    points[2 * pair + 2] = p == 1 ? hn::Sub(even, odd) : hn::NegMulAdd(odd, splat(p), even);
  }
  points[N - 1] = weigh<kPairs>(inputs + 1, k.vanishing[kPairs]);
}

template <size_t N>
HWY_INLINE void store_points(const Vector (&inputs)[N], float* to, size_t stride) {
  Vector points[N];
  find_points(inputs, points);
  TRACT_UNROLL for (size_t i = 0; i < N; ++i, to += stride) store(points[i], to);
}

/// Hides a stride from the compiler, which would keep every multiple of it on the stack.
HWY_INLINE size_t opaque(size_t stride) {
  asm volatile("" : "+r"(stride));
  return stride;
}

template <size_t N>
void square_input(const InputPass& given) {
  const InputPass pass = given;
  for (size_t channel = 0; channel < pass.channels; channel += kLanes) {
    Vector lines[N][N];
    const float* column = pass.from.data + channel;
    TRACT_UNROLL for (size_t x = 0; x < N; ++x, column += opaque(pass.from.stride)) {
      Vector inputs[N], points[N];
      TRACT_UNROLL for (size_t y = 0; y < N; ++y) inputs[y] = load_once(column + y * pass.from.line_stride);
      find_points(inputs, points);
      TRACT_UNROLL for (size_t y = 0; y < N; ++y) lines[y][x] = points[y];
    }
    float* to = pass.to.data + channel;
    TRACT_UNROLL for (size_t y = 0; y < N; ++y, to += opaque(pass.to.line_stride))
        store_points(lines[y], to, pass.to.stride);
  }
}

template <size_t N>
void input_pass(const InputPass& pass) {
  const size_t from_stride = pass.from.stride;
  const size_t to_stride = pass.to.stride;
  const size_t channels = pass.channels;
  const size_t plain_channels = pass.present.size() == N ? channels / kLanes * kLanes : 0;
  const uint32_t present = (1U << pass.present.end) - (1U << pass.present.begin);
  const float* from = pass.from.data;
  float* to = pass.to.data;
  for (size_t line = pass.lines; line > 0; --line, from += pass.from.line_stride, to += pass.to.line_stride) {
    Vector inputs[N];
    size_t channel = 0;
    for (; channel < plain_channels; channel += kLanes) {
      const float* input = from + channel;
      TRACT_UNROLL for (size_t i = 0; i < N; ++i, input += from_stride) inputs[i] = load_once(input);
      store_points(inputs, to + channel, to_stride);
    }
    for (; channel < channels; channel += kLanes) {
      const size_t count = std::min(kLanes, channels - channel);
      const float* input = from + channel;
      TRACT_UNROLL for (size_t i = 0; i < N; ++i) {
        inputs[i] = splat(0);
        if (HWY_UNLIKELY((present >> i & 1) == 0)) continue;
        inputs[i] = load_first(input, count);
        input += from_stride;
      }
      store_points(inputs, to + channel, to_stride);
    }
  }
}

template <size_t N>
void first_output_pass(const OutputPass& given) {
  const OutputPass pass = given;
  for (size_t line = 0; line < pass.lines; ++line) {
    for (size_t channel = 0; channel < pass.channels; channel += kLanes) {
      const FoldedPoints<N> points(pass.from.data + line * pass.from.line_stride + channel, pass.from.stride);
      float* to = pass.to.data + line * pass.to.line_stride + channel;
      TRACT_UNROLL for (size_t i = 0; i < N - 1; ++i, to += pass.to.stride) {
        // Adding -0 changes nothing, so the compiler drops it.
        store(points.output(i, splat(-0.0F), pass.outputs), to);
        if (i + 1 == pass.kept) break;
      }
    }
  }
}

/// Gives all-zero bits unless an output is not finite. The plain form has whole vectors and no addend.
template <size_t N, bool kPlain>
HWY_INLINE Vector finish_outputs(const OutputPass& pass, size_t line, size_t channel) {
  const size_t count = std::min(kLanes, pass.channels - channel);
  const FoldedPoints<N> points(pass.from.data + line * pass.from.line_stride + channel, pass.from.stride);
  Vector bias = splat(0);
  if (pass.bias != nullptr) bias = kPlain ? load(pass.bias + channel) : load_first(pass.bias + channel, count);
  float* to = pass.to.data + line * pass.to.line_stride + channel;
  Vector total = splat(-0.0F);
  TRACT_UNROLL for (size_t i = 0; i < N - 1; ++i, to += pass.to.stride) {
    Vector value = points.output(i, bias, pass.outputs);
    total = hn::Add(total, value);
    if (!kPlain && pass.addend.data != nullptr) {
      const float* addend = pass.addend.data + line * pass.addend.line_stride + i * pass.addend.stride;
      value = hn::Add(value, load_first(addend + channel, count));
    }
    store_first(math::clamp(value, splat(pass.min), splat(pass.max)), to, kPlain ? kLanes : count);
    if (i + 1 == pass.kept) break;
  }
  return hn::Sub(total, total);
}

template <size_t N>
bool last_output_pass(const OutputPass& given) {
  const OutputPass pass = given;
  const size_t plain_channels = pass.addend.data == nullptr ? pass.channels / kLanes * kLanes : 0;
  Vector trouble = splat(0);
  for (size_t line = 0; line < pass.lines; ++line) {
    size_t channel = 0;
    for (; channel < plain_channels; channel += kLanes) {
      trouble = hn::Or(trouble, finish_outputs<N, true>(pass, line, channel));
    }
    for (; channel < pass.channels; channel += kLanes) {
      trouble = hn::Or(trouble, finish_outputs<N, false>(pass, line, channel));
    }
  }
  return hn::AllFalse(Floats(), hn::IsNaN(trouble));
}

template <size_t N>
bool square_output(const OutputPass& given) {
  constexpr size_t kOutputs = N - 2;
  const OutputPass pass = given;
  const Vector min = splat(pass.min), max = splat(pass.max);
  Vector trouble = splat(0);
  for (size_t channel = 0; channel < pass.channels; channel += kLanes) {
    Vector lines[kOutputs][N];
    const float* column = pass.from.data + channel;
    TRACT_UNROLL for (size_t x = 0; x < N; ++x, column += opaque(pass.from.stride)) {
      const FoldedPoints<N> points(column, pass.from.line_stride);
      TRACT_UNROLL for (size_t y = 0; y < kOutputs; ++y) lines[y][x] = points.output(y, splat(-0.0F), kOutputs);
    }
    const Vector bias = pass.bias != nullptr ? load(pass.bias + channel) : splat(0);
    float* to = pass.to.data + channel;
    TRACT_UNROLL for (size_t y = 0; y < kOutputs; ++y, to += opaque(pass.to.line_stride)) {
      const FoldedPoints<N> points(lines[y]);
      Vector values[kOutputs];
      Vector total = splat(-0.0F);
      TRACT_UNROLL for (size_t x = 0; x < kOutputs; ++x) total =
          hn::Add(total, values[x] = points.output(x, bias, kOutputs));
      trouble = hn::Or(trouble, hn::Sub(total, total));
      if (pass.addend.data != nullptr) {
        const float* addend = pass.addend.data + y * pass.addend.line_stride + channel;
        TRACT_UNROLL for (size_t x = 0; x < kOutputs; ++x) values[x] =
            hn::Add(values[x], load(addend + x * pass.addend.stride));
      }
      TRACT_UNROLL for (size_t x = 0; x < kOutputs; ++x)
          store(math::clamp(values[x], min, max), to + x * pass.to.stride);
    }
  }
  return hn::AllFalse(Floats(), hn::IsNaN(trouble));
}

/// Evaluates, at each point, the polynomials whose coefficients are `taps` runs of `floats` floats.
template <size_t N>
void tap_pass(const float* from, size_t from_stride, size_t taps, size_t floats, float* to, size_t stride) {
  constexpr size_t kPairs = N / 2 - 1;
  constexpr const Coefficients<N>& k = kCoefficients<N>;
  for (size_t i = 0; i < floats; i += kLanes) {
    Vector sums[2][kPairs];
    Vector tap = load(from + i);
    store(hn::Mul(tap, splat(k.weight[kPairs])), to + i);
    TRACT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      sums[0][pair] = tap;
      sums[1][pair] = splat(-0.0F);
    }
    TRACT_UNROLL for (size_t t = 1; t < N - 1; ++t) {
      tap = load(from + t * from_stride + i);
      TRACT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
        sums[t % 2][pair] = scaled_add(tap, k.power[pair][t], sums[t % 2][pair]);
      }
      if (t + 1 == taps) break;
    }
    float* point = to + i;
    TRACT_UNROLL for (size_t pair = 0; pair < kPairs; ++pair) {
      store(hn::Mul(hn::Add(sums[0][pair], sums[1][pair]), splat(k.weight[pair])), point += stride);
      store(hn::Mul(hn::Sub(sums[0][pair], sums[1][pair]), splat(k.weight[pair])), point += stride);
    }
    store(tap, point + stride);
  }
}

auto tap_pass_for(size_t points) {
  static constexpr std::array kPasses = {tap_pass<4>, tap_pass<6>, tap_pass<8>, tap_pass<10>};
  return kPasses[points / 2 - 2];
}

template <size_t N>
constexpr Transforms kTransforms = [] {
  Transforms transforms = {input_pass<N>, first_output_pass<N>, last_output_pass<N>};
  if constexpr (N <= kMaxSquarePoints) {
    transforms.square_input = square_input<N>;
    transforms.square_output = square_output<N>;
  }
  return transforms;
}();

}  // namespace

Transforms winograd_transforms(size_t points) {
  static constexpr std::array kAll = {kTransforms<4>, kTransforms<6>, kTransforms<8>, kTransforms<10>};
  return kAll[points / 2 - 2];
}

void winograd_taps(const Taps& taps, const float* scale, Points points, const PanelLayout& layout, float* to) {
  // A few inputs and a few panels at a time: their taps are packed, then transformed down and then across.
  constexpr size_t kRun = 256, kPanels = 4;
  constexpr size_t kWidth = kPanelVectors * kLanes, kRow = kPanels * kWidth + kLanes;
  HWY_ALIGN float packed[kMaxTaps * (kRun + 2 * kLineFloats)];
  HWY_ALIGN float half_done[kMaxTilePoints * kRun * kWidestPanel / kPanelVectors];
  const size_t step = std::min(kRun / kWidth, (std::size(packed) / (taps.height * taps.width) - kLineFloats) / kRow);
  const size_t inputs = taps.inputs(), tap_stride = step * kRow + kLineFloats, line = taps.width * tap_stride;

  const auto transform = [&](const float* from, size_t floats, size_t width, float* result) HWY_ATTR {
    const size_t point_stride = points.plain_lines(taps.height) * inputs * width;
    if (points.x == 1) return tap_pass_for(points.y)(from, tap_stride, taps.height, floats, result, point_stride);
    const auto across = tap_pass_for(points.x);
    if (points.y == 1) {
      for (size_t y = 0; y < taps.height; ++y)
        across(from + y * line, tap_stride, taps.width, floats, result + y * inputs * width, point_stride);
      return;
    }
    const size_t row = taps.width * floats;
    for (size_t x = 0; x < taps.width; ++x)
      tap_pass_for(points.y)(from + x * tap_stride, line, taps.height, floats, half_done + x * floats, row);
    for (size_t y = 0; y < points.y; ++y)
      across(half_done + y * row, floats, taps.width, floats, result + y * points.x * point_stride, point_stride);
  };

  for (size_t first = 0; first < layout.panels; first += kPanels) {
    const Interval group = {first, std::min(first + kPanels, layout.panels)};
    const size_t column = layout.span(group).begin;
    PanelLayout few = layout.slice(group);
    for (size_t input = 0; input < inputs; input += step) {
      few.depth = std::min(step, inputs - input);
      for (size_t tap = 0; tap < taps.height * taps.width; ++tap) {
        const Matrix all = taps.at(tap / taps.width, tap % taps.width);
        const Matrix part = {all.at(input, column), few.depth, few.columns, all.row_stride, all.column_stride};
        pack(part, few, packed + tap * tap_stride, scale == nullptr ? nullptr : scale + column);
      }
      for (size_t panel = 0; panel < few.panels; ++panel) {
        const Interval columns = few.panel(panel);
        const size_t width = round_up(columns.size(), kLanes);
        transform(packed + columns.begin * few.depth, few.depth * width, width,
                  to + (column + columns.begin) * layout.depth + input * width);
      }
    }
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels::winograd {

Transforms transforms_for(size_t points, Isa isa) { return TRACT_DISPATCH_TO(isa, winograd_transforms)(points); }

void transform_taps(const Taps& taps, const float* scale, Points points, const PanelLayout& layout, float* to) {
  TRACT_DISPATCH_TO(layout.isa, winograd_taps)(taps, scale, points, layout, to);
}

}  // namespace tract::kernels::winograd
#endif
