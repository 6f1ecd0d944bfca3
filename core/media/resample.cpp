#include "core/media/resample.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/kernels/element_loops.h"

namespace tract::media {
namespace {

double radius_of(Filter filter) { return std::array{1.0, 1.0, 1.5, 2.0, 2.0, 1.0, 3.0, 5.0}[size_t(filter)]; }

double weight_at(Filter filter, double x) {
  const double radius = radius_of(filter), angle = std::numbers::pi * x;
  if (x >= radius) return 0;
  switch (filter) {
    case Filter::Box: return x < 0.5 ? 1 : x == 0.5 ? 0.5 : 0;
    case Filter::Triangle: return 1 - x;
    case Filter::Gaussian: return std::exp(-2 * x * x);
    case Filter::KeysCubic: return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2;
    case Filter::MitchellCubic: return (x < 1 ? (21 * x - 36) * x * x + 16 : ((36 - 7 * x) * x - 60) * x + 32) / 18;
    default: return x <= 1e-3 ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
  }
}

// Channels that are summed side by side, as one short vector. The row has room to read that many from any pixel.
constexpr int kLanes = 4;

template <int kChannels>
void blend_columns(const float* row, int64_t pitch, const AxisWeights& columns, float* y) {
  const int64_t* source = columns.sources.data();
  const float* weight = columns.weights.data();
  for (int64_t left = columns.size; left > 0; --left, y += pitch) {
    float sums [[gnu::vector_size(kLanes * sizeof(float))]] = {};
    for (const float* end = weight + columns.width; weight != end; ++weight, ++source) {
      decltype(sums) pixel;
      std::memcpy(&pixel, row + *source * pitch, sizeof pixel);
      sums += pixel * *weight;
    }
    std::memcpy(y, &sums, kChannels * sizeof(float));
  }
}

}  // namespace

AxisWeights::AxisWeights(int64_t size, int64_t width) : size(size), width(width) {
  require_memory(checked_mul(checked_mul(size, width), sizeof(int64_t) + sizeof(float)), "a resizing filter");
  sources.resize(size * width);
  weights.resize(size * width);
}

AxisWeights filter_taps(Filter filter, int64_t from, int64_t to, double scale, double shift, bool antialias) {
  // In f32, as TensorFlow places its samples: a box filter shows the difference.
  const auto step = float(1 / scale), origin = -step * float(shift), spread = antialias ? std::max(step, 1.0f) : 1;
  const float reach = float(radius_of(filter)) * spread;
  AxisWeights taps(to, int64_t(std::min<double>(2 * std::ceil(reach) + 1, double(from))));
  for (int64_t i = 0; i < to; ++i) {
    const double centre = to < 1 << 16 ? (float(i) + 0.5f) * step + origin : (double(i) + 0.5 - shift) / scale;
    if (!(centre >= 0 && centre <= double(from))) continue;
    const auto bounded = [&](double at) { return int64_t(std::clamp(at, 0.0, double(from - 1))); };
    const int64_t first = bounded(std::ceil(centre - reach - 0.5)), last = bounded(std::floor(centre + reach - 0.5));
    float* weights = &taps.weights[i * taps.width];
    double total = 0;
    for (int64_t tap = 0; tap < taps.width; ++tap) {
      taps.sources[i * taps.width + tap] = std::min(first + tap, last);
      if (first + tap > last) continue;
      total += weights[tap] =
          float(weight_at(filter, std::fabs(float(double(first + tap) + 0.5 - centre) * (1 / spread))));
    }
    for (int64_t tap = 0; tap < taps.width; ++tap) {
      weights[tap] = std::fabs(total) >= 1000 * FLT_MIN ? float(weights[tap] / total) : 0;
    }
  }
  return taps;
}

void resample(const Tensor& images, const AxisWeights& rows, const AxisWeights& columns, Tensor& result) {
  const int64_t channels = images.dim(3), length = images.dim(2) * channels;
  const kernels::ElementLoop multiply_add = kernels::element_loop(kernels::ElementFn::MulAdd);
  std::vector<float> blended(length + kLanes);
  Tensor converted(Type::F32, {length});
  std::array<float, kernels::kWidestVector> weight;
  float* y = result.mutable_values<float>().data();
  for (int64_t line = 0; line < images.dim(0) * rows.size; ++line, y += columns.size * channels) {
    std::ranges::fill(blended, 0);
    for (int64_t tap = line % rows.size * rows.width, end = tap + rows.width; tap < end; ++tap) {
      weight.fill(rows.weights[tap]);
      const int64_t row = line / rows.size * images.dim(1) + rows.sources[tap];
      const std::byte* from = images.data() + row * length * size_of(images.type());
      if (images.type() != Type::F32) {
        converted.assign(Tensor::borrow(images.type(), {length}, from));
        from = converted.data();
      }
      multiply_add(blended.data(), from, weight.data(), blended.data(), length, 0b101);
    }
    for (int64_t c = 0; c < channels; c += kLanes) {
      constexpr std::array kBlends = {blend_columns<1>, blend_columns<2>, blend_columns<3>, blend_columns<4>};
      kBlends[std::min<int64_t>(channels - c, kLanes) - 1](&blended[c], channels, columns, y + c);
    }
  }
}

}  // namespace tract::media
