#include "core/ops/image/resize.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/image/resizer.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

// Positions are worked out in f32 throughout, since that decides which pixel TensorFlow takes.
struct Axis {
  Axis(ResizeGrid grid, int64_t from, int64_t to) : grid(grid), from(from), to(to) {
    const int64_t ends = grid == ResizeGrid::Corners && to > 1;
    scale = float(from - ends) / float(to - ends);
  }
  float position(int64_t i) const {
    return grid == ResizeGrid::HalfPixel ? (float(i) + 0.5f) * scale - 0.5f : float(i) * scale;
  }
  int64_t bounded(float at) const { return std::clamp<int64_t>(int64_t(at), 0, from - 1); }

  ResizeGrid grid;
  int64_t from, to;
  float scale;
};

Ints nearest_sources(const Axis& axis) {
  Ints sources = index_list(axis.to);
  for (int64_t i = 0; i < axis.to; ++i) {
    const float at = (float(i) + (axis.grid == ResizeGrid::HalfPixel ? 0.5f : 0)) * axis.scale;
    sources[i] = axis.bounded(axis.grid == ResizeGrid::Corners ? std::round(at) : at);
  }
  return sources;
}

kernels::Blend blend_at(const Axis& axis, float at) {
  return {axis.bounded(std::floor(at)), axis.bounded(std::ceil(at)), at - std::floor(at)};
}

std::vector<kernels::Blend> bilinear_blends(const Axis& axis) {
  std::vector<kernels::Blend> blends;
  for (int64_t i = 0; i < axis.to; ++i) blends.push_back(blend_at(axis, axis.position(i)));
  return blends;
}

// With half-pixel centres the cubic is Keys's, and taps outside the image are dropped; otherwise they repeat its edge.
media::AxisWeights bicubic_taps(const Axis& axis) {
  const bool is_keys = axis.grid == ResizeGrid::HalfPixel;
  const float a = is_keys ? -0.5f : -0.75f;
  media::AxisWeights taps(axis.to, 4);
  for (int64_t i = 0; i < axis.to; ++i) {
    const float below = std::floor(axis.position(i)), offset = std::rint((axis.position(i) - below) * 1024) / 1024;
    float total = 0;
    for (int tap = 0; tap < 4; ++tap) {
      const float at = below + float(tap - 1), x = std::fabs(float(tap - 1) - offset);
      const float weight = x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : ((a * x - 5 * a) * x + 8 * a) * x - 4 * a;
      taps.sources[4 * i + tap] = axis.bounded(at);
      total += taps.weights[4 * i + tap] = is_keys && axis.bounded(at) != int64_t(at) ? 0 : weight;
    }
    for (int tap = 0; tap < 4 && is_keys; ++tap) taps.weights[4 * i + tap] /= total;
  }
  return taps;
}

media::AxisWeights area_taps(const Axis& axis) {
  media::AxisWeights taps(axis.to, int64_t(std::ceil(axis.scale)) + 1);
  for (int64_t i = 0; i < axis.to; ++i) {
    const float begin = axis.position(i), end = axis.position(i + 1);
    for (int64_t tap = 0; tap < taps.width; ++tap) {
      const float at = std::floor(begin) + float(tap);
      taps.sources[i * taps.width + tap] = axis.bounded(std::min(at, std::ceil(end) - 1));
      taps.weights[i * taps.width + tap] = std::max(std::min(at + 1, end) - std::max(at, begin), 0.0f) / axis.scale;
      // A spare tap repeats the last pixel and shares its weight, since a weight of zero would turn an infinity into
      // NaN.
      if (float* weight = &taps.weights[i * taps.width + tap]; tap > 0 && at >= end) weight[0] = weight[-1] /= 2;
    }
  }
  return taps;
}

media::AxisWeights taps_of(ResizeMethod method, const Axis& axis) {
  if (method == ResizeMethod::Area) return area_taps(axis);
  if (method == ResizeMethod::Bicubic) return bicubic_taps(axis);
  media::AxisWeights taps(axis.to, method == ResizeMethod::Nearest ? 1 : 2);
  if (method == ResizeMethod::Nearest) {
    taps.sources = nearest_sources(axis);
    std::ranges::fill(taps.weights, 1);
    return taps;
  }
  size_t tap = 0;
  for (const auto& [low, high, weight] : bilinear_blends(axis)) {
    taps.sources[tap] = low;
    taps.weights[tap++] = 1 - weight;
    taps.sources[tap] = high;
    taps.weights[tap++] = weight;
  }
  return taps;
}

// The scales and the shifts are the third and the fourth of `in`.
media::AxisWeights scaling_taps(media::Filter filter, bool antialias, const Tensors& in, int side, const Tensor& images,
                                const Tensor& resized) {
  const float scale = in[2].values<float>()[side], shift = in[3].values<float>()[side];
  if (!std::isnormal(scale) || scale < 0) fail("it cannot scale by {}", scale);
  return filter_taps(filter, images.dim(side + 1), resized.dim(side + 1), scale, shift, antialias);
}

// Gives each pixel of `resized` back to those that it was made of.
void spread_back(const Tensor& resized, const media::AxisWeights& rows, const media::AxisWeights& columns,
                 Tensor& images) {
  const Widened<double> dy(resized);
  Accumulator<double> dx(images);
  const int64_t channels = images.dim(3);
  for (int64_t pixel = 0; pixel < resized.size() / channels; ++pixel) {
    const int64_t column = pixel % columns.size, row = pixel / columns.size % rows.size;
    const int64_t image = pixel / columns.size / rows.size;
    for (int64_t i = row * rows.width; i < (row + 1) * rows.width; ++i) {
      for (int64_t j = column * columns.width; j < (column + 1) * columns.width; ++j) {
        const int64_t source = (image * images.dim(1) + rows.sources[i]) * images.dim(2) + columns.sources[j];
        const double weight = double(rows.weights[i]) * columns.weights[j];
        for (int64_t c = 0; c < channels; ++c) dx[source * channels + c] += weight * dy[pixel * channels + c];
      }
    }
  }
  dx.store();
}

kernels::ImageBatch batch_of(const Shape& shape) {
  return {size_t(shape[0]), size_t(shape[1]), size_t(shape[2]), size_t(shape[3])};
}

void image_rules(Solver& s, const Port& images, const Port& size, const Port& result) {
  s.require(images.type, is_real, "real numbers");
  s.equals(images.rank, 4);
  s.equals(result.rank, 4);
  s.equals(result.shape[3], images.shape[3]);
  expect_integer_vector(s, size, 2);
  for (const int side : {0, 1}) {
    s.equals(result.shape[side + 1], size.value[side]);
    if (images->dim(side + 1).is_at_most(0) || result->dim(side + 1).is_at_most(0)) {
      fail("it cannot resize {} to {}", images->to_string(), result->to_string());
    }
  }
}

// The samples of one side of a box; those outside the image have a `low` of -1.
std::vector<kernels::Blend> box_samples(float begin, float end, int64_t from, int64_t to, bool nearest) {
  const Axis axis(ResizeGrid::Legacy, from, to);
  const auto last = float(from - 1);
  std::vector<kernels::Blend> blends;
  for (int64_t i = 0; i < to; ++i) {
    const float at =
        to > 1 ? begin * last + float(i) * ((end - begin) * last / float(to - 1)) : 0.5f * (begin + end) * last;
    blends.push_back(at >= 0 && at <= last ? blend_at(axis, nearest ? std::round(at) : at) : kernels::Blend{-1});
  }
  return blends;
}

void crop_boxes(const Tensors& in, Tensor& crops, bool nearest, float outside) {
  const Tensor images = in[0].cast(Type::F32);
  const int64_t height = crops.dim(1), width = crops.dim(2), channels = crops.dim(3);
  const kernels::ImageBatch one = batch_of({1, images.dim(1), images.dim(2), channels});
  Tensor scratch(Type::U8, {int64_t(kernels::bilinear_scratch_bytes(width, channels, 1))});
  const Ints owners = in[2].ints();
  for (int64_t i = 0; i < crops.dim(0); ++i) {
    const float* box = &in[1].values<float>()[4 * i];
    const float* x = &images.values<float>()[checked_index(owners[i], images.dim(0)) * row_width(images)];
    float* y = &crops.mutable_values<float>()[i * row_width(crops)];
    const auto rows = box_samples(box[0], box[2], images.dim(1), height, nearest);
    const auto columns = box_samples(box[1], box[3], images.dim(2), width, nearest);
    const auto inside = [](std::vector<kernels::Blend> blends) {
      for (kernels::Blend& blend : blends) blend.low = std::max<int64_t>(blend.low, 0);
      return blends;
    };
    kernels::resize_bilinear(x, one, inside(rows), inside(columns), y, scratch.mutable_data());
    for (const kernels::Blend& row : rows) {
      for (const kernels::Blend& column : columns) {
        if (row.low < 0 || column.low < 0) {
          std::fill_n(y, channels, outside);
        } else if (nearest) {  // a blend would turn an infinity into NaN
          std::copy_n(x + (row.low * images.dim(2) + column.low) * channels, channels, y);
        }
        y += channels;
      }
    }
  }
}

}  // namespace

Resizer::Resizer(const Resize& op, const Shape& from, const Shape& to) : images_(batch_of(from)) {
  for (const int side : {0, 1}) {
    const Axis axis(op.grid, from[side + 1], to[side + 1]);
    if (op.method == ResizeMethod::Nearest) sources_[side] = nearest_sources(axis);
    if (op.method == ResizeMethod::Bilinear) blends_[side] = bilinear_blends(axis);
  }
}

size_t Resizer::scratch_bytes(int threads) const {
  return kernels::bilinear_scratch_bytes(blends_[1].size(), images_.channels, threads);
}

void Resizer::run(const Tensor& x, Tensor& y, std::byte* scratch, kernels::Threads* threads) const {
  if (blends_[0].empty()) {
    return kernels::resize_nearest(x.data(), images_, size_of(x.type()), sources_[0], sources_[1], y.mutable_data(),
                                   threads);
  }
  kernels::resize_bilinear(x.values<float>().data(), images_, blends_[0], blends_[1], y.mutable_values<float>().data(),
                           scratch, threads);
}

std::string Resize::name() const {
  return std::array{"ResizeNearest", "ResizeBilinear", "ResizeBicubic", "ResizeArea"}[size_t(method)];
}

Attributes Resize::attributes() const {
  return {{"grid", std::array{"legacy", "corners", "half_pixel"}[size_t(grid)]}};
}

void Resize::rules(Solver& s, Ports in, Ports out) const {
  image_rules(s, in[0], in[1], out[0]);
  s.equals(out[0].shape[0], in[0].shape[0]);
  method == ResizeMethod::Nearest ? s.equals(out[0].type, in[0].type) : s.equals(out[0].type, Type::F32);
}

void Resize::eval(const Tensors& in, Tensors& out) const {
  if (out[0].size() == 0) return;
  const Tensor x = in[0].cast(out[0].type());
  if (method <= ResizeMethod::Bilinear) {
    const Resizer resizer(*this, x.shape(), out[0].shape());
    return resizer.run(x, out[0], Tensor(Type::U8, {int64_t(resizer.scratch_bytes(1))}).mutable_data(), nullptr);
  }
  const auto taps = [&](int axis) { return taps_of(method, {grid, x.dim(axis), out[0].dim(axis)}); };
  media::resample(x, taps(1), taps(2), out[0]);
}

Dim Resize::multiply_adds(const Facts& in, const Facts& out) const {
  return method == ResizeMethod::Area ? max(in[0].size(), out[0].size())
                                      : out[0].size() * std::array{0, 3, 8}[size_t(method)];
}

OpPtr resize_gradient(ResizeMethod method, ResizeGrid grid) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    if (method == ResizeMethod::Nearest) {
      image_rules(s, in[0], in[1], out[0]);
      s.equals(out[0].type, in[0].type);
    } else {
      expect(s, in[0], Type::F32, {Dim(), Dim(), Dim(), Dim()});
      s.require(in[1].type, is_float, "a float type");
      s.alike(out[0], in[1]);
      s.equals(out[0].rank, 4);
    }
    for (const int axis : {0, 3}) s.equals(out[0].shape[axis], in[0].shape[axis]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto taps = [&](int axis) { return taps_of(method, {grid, out[0].dim(axis), in[0].dim(axis)}); };
    spread_back(in[0], taps(1), taps(2), out[0]);
  };
  return define({.name = Resize(method, grid).name() + "Gradient",
                 .attributes = {{"align_corners", grid == ResizeGrid::Corners},
                                {"half_pixel_centers", grid == ResizeGrid::HalfPixel}},
                 .rules = rules,
                 .eval = eval});
}

OpPtr scale_and_translate(media::Filter filter, bool antialias) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    image_rules(s, in[0], in[1], out[0]);
    s.equals(out[0].shape[0], in[0].shape[0]);
    s.equals(out[0].type, Type::F32);
    for (const size_t slot : {2, 3}) expect(s, in[slot], Type::F32, {2});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto taps = [&](int side) { return scaling_taps(filter, antialias, in, side, in[0], out[0]); };
    media::resample(in[0], taps(0), taps(1), out[0]);
  };
  return define({.name = "ScaleAndTranslate",
                 .attributes = {{"filter", int64_t(filter)}, {"antialias", antialias}},
                 .rules = rules,
                 .eval = eval});
}

OpPtr scale_and_translate_gradient(media::Filter filter, bool antialias) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const size_t slot : {0, 1}) expect(s, in[slot], Type::F32, {Dim(), Dim(), Dim(), Dim()});
    for (const size_t slot : {2, 3}) expect(s, in[slot], Type::F32, {2});
    for (const int axis : {0, 3}) s.equals(in[1].shape[axis], in[0].shape[axis]);
    s.alike(out[0], in[1]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    if (in[0].size() == 0) return fill_from(out[0], Tensor::scalar(0.0f));
    const auto taps = [&](int side) { return scaling_taps(filter, antialias, in, side, out[0], in[0]); };
    spread_back(in[0], taps(0), taps(1), out[0]);
  };
  return define({.name = "ScaleAndTranslateGradient",
                 .attributes = {{"filter", int64_t(filter)}, {"antialias", antialias}},
                 .rules = rules,
                 .eval = eval});
}

OpPtr crop_and_resize(bool nearest, float outside) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    image_rules(s, in[0], in[3], out[0]);
    s.equals(out[0].type, Type::F32);
    expect(s, in[1], Type::F32, {Dim(), 4});
    expect_integers(s, in[2], 1);
    s.equals(in[2].shape[0], in[1].shape[0], "boxes");
    s.equals(out[0].shape[0], in[1].shape[0]);
  };
  return define({.name = "CropAndResize",
                 .attributes = {{"nearest", nearest}, {"outside", outside}},
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { crop_boxes(in, out[0], nearest, outside); },
                 .multiply_adds = [=](const Facts&, const Facts& out) { return out[0].size() * (nearest ? 0 : 3); }});
}

}  // namespace tract::ops
