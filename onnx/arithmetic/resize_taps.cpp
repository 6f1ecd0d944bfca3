#include "onnx/arithmetic/resize_taps.h"

#include <algorithm>
#include <cmath>

#include "core/ops/define.h"

namespace tract::onnx {
namespace {

using Method = Resampling::Method;
using Grid = Resampling::Grid;

// In f32, as in ONNX Runtime, since that decides which of two equally near pixels is taken.
struct ResizedAxis {
  float position(Grid grid, float x) const {
    switch (grid) {
      case Grid::HalfPixel: return (x + 0.5F) / scale - 0.5F;
      case Grid::HalfPixelSymmetric: return from / 2 * (1 - to / (scale * from)) + (x + 0.5F) / scale - 0.5F;
      case Grid::PytorchHalfPixel: return to > 1 ? (x + 0.5F) / scale - 0.5F : 0;
      case Grid::AlignCorners: return to > 1 ? x * (from - 1) / (to - 1) : 0;
      case Grid::Asymmetric: return x / scale;
      case Grid::TfHalfPixel: return (x + 0.5F) / scale;
      case Grid::Crop:
        return to > 1 ? start * (from - 1) + x * (end - start) * (from - 1) / (to - 1)
                      : 0.5F * (start + end) * (from - 1);
    }
    return 0;
  }

  float from, to, scale, start, end;
};

float rounded(Resampling::Rounding rounding, float x) {
  using enum Resampling::Rounding;
  if (rounding == Down || rounding == Up) return rounding == Down ? std::floor(x) : std::ceil(x);
  return rounding == HalfDown ? std::ceil(x - 0.5F) : std::floor(x + 0.5F);
}

double filter_weight(const Resampling& how, double distance) {
  const double x = std::fabs(distance), a = how.cubic_coefficient;
  if (how.method == Method::Linear) return std::max(1 - x, 0.);
  return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

// How much of the filter's reach one pixel is.
double filter_step(const Resampling& how, double scale) { return how.antialiases ? std::min(scale, 1.) : 1; }

int64_t tap_count(const Resampling& how, double scale) {
  if (!(scale > 1e-9 && scale < 1e9)) fail("it cannot scale by {}", scale);
  if (how.method == Method::Nearest) return 1;
  return 2 * int64_t(std::ceil((how.method == Method::Linear ? 1 : 2) / filter_step(how, scale)));
}

void fill_taps(const Resampling& how, const Tensors& in, Tensors& out) {
  const auto number = [&](size_t slot) { return float(in[slot].doubles()[0]); };
  const ResizedAxis axis = {number(0), number(1), number(2), number(3), number(4)};
  const int64_t size = in[0].ints()[0], width = out[0].dim(1);
  if (size < 1) fail("it cannot resize an empty axis");
  for (int64_t i = 0; i < out[0].dim(0); ++i) {
    const float at = axis.position(how.grid, float(i));
    if (!std::isfinite(at)) fail("its region of interest is not finite");
    out[2].mutable_values<bool>()[i] = at >= 0 && at <= axis.from - 1;
    const auto sources = out[0].mutable_values<int64_t>().subspan(i * width, width);
    const auto weights = out[1].mutable_values<float>().subspan(i * width, width);
    const int64_t taps_before = width / 2 - 1;
    const double first = width == 1 ? rounded(how.rounding, at) : std::floor(at) - double(taps_before);
    double total = 0;
    for (int64_t tap = 0; tap < width; ++tap) {
      const double pixel = first + double(tap), kept = std::clamp(pixel, 0., double(size - 1));
      sources[tap] = int64_t(kept);
      const bool counts = pixel == kept || !how.excludes_outside;
      weights[tap] = width == 1 ? 1
                     : counts   ? float(filter_weight(how, (pixel - at) * filter_step(how, axis.scale)))
                                : 0;
      total += weights[tap];
    }
    for (float& weight : weights) weight = total == 0 ? 0 : float(weight / total);
  }
}

}  // namespace

OpPtr resize_taps(const Resampling& how) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    const Dim count = ops::expect_count(s, in[1]);
    for (const size_t slot : {2, 3, 4}) ops::expect(s, in[slot], Type::F32, {});
    const Dim width = in[2]->value       ? Dim(tap_count(how, in[2]->value.doubles()[0]))
                      : !how.antialiases ? Dim(tap_count(how, 1))
                                         : Dim();
    ops::expect(s, out[0], Type::I64, {count, width});
    ops::expect(s, out[1], Type::F32, {count, width});
    ops::expect(s, out[2], Type::Bool, {count});
  };
  return ops::define({.name = "ResizeTaps",
                      .attributes = {{"method", int(how.method)},
                                     {"grid", int(how.grid)},
                                     {"rounding", int(how.rounding)},
                                     {"cubic_coefficient", how.cubic_coefficient},
                                     {"excludes_outside", how.excludes_outside},
                                     {"antialiases", how.antialiases}},
                      .outputs = 3,
                      .rules = rules,
                      .eval = [=](const Tensors& in, Tensors& out) { fill_taps(how, in, out); }});
}

}  // namespace tract::onnx
