// Positions are computed in f32 and in TensorFlow's order, since their last bit can choose another pixel.
#include "core/ops/image/warp.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/array/rows.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

// Brings a position that lies outside an axis of that length into it.
float brought_inside(WarpFill fill, float at, float length) {
  const float last = length - 1;
  if (fill == WarpFill::Constant || (at >= 0 && at <= last)) return at;
  if (last <= 0) return 0;
  if (fill == WarpFill::Reflect) {
    const float period = 2 * length;
    at -= period * std::trunc(at / period);
    at = at < -length ? at + period : at < 0 ? -at - 1 : at >= length ? period - at - 1 : at;
  } else if (fill == WarpFill::Wrap) {
    at -= length * (std::trunc(at / last) - (at < 0 ? 1.F : 0.F));
  }
  return std::clamp(at, 0.F, last);
}

struct Position {
  float x, y;
};

class Warp {
 public:
  Warp(WarpFill fill, const Tensors& in)
      : fill_(fill), rows_(in[0].dim(1)), columns_(in[0].dim(2)), transforms_(in[1].values<float>()) {}

  /// Nothing for a point on the horizon.
  std::optional<Position> source(int64_t picture, float x, float y) const {
    const float* t = &transforms_[transforms_.size() == 8 ? 0 : 8 * picture];
    const float depth = t[6] * x + t[7] * y + 1;
    if (depth == 0) return std::nullopt;
    return Position{brought_inside(fill_, (t[0] * x + t[1] * y + t[2]) / depth, float(columns_)),
                    brought_inside(fill_, (t[3] * x + t[4] * y + t[5]) / depth, float(rows_))};
  }

  /// Its number among those of all the pictures, or `kNoRow`.
  int64_t pixel(int64_t picture, double x, double y) const {
    const bool is_inside = x >= 0 && x < double(columns_) && y >= 0 && y < double(rows_);
    return is_inside ? (picture * rows_ + int64_t(y)) * columns_ + int64_t(x) : kNoRow;
  }

 private:
  WarpFill fill_;
  int64_t rows_, columns_;
  std::span<const float> transforms_;
};

template <class Visit>
void for_each_source(const Warp& warp, const Tensor& result, Visit visit) {
  for (int64_t picture = 0; picture < result.dim(0); ++picture) {
    for (int64_t y = 0; y < result.dim(1); ++y) {
      for (int64_t x = 0; x < result.dim(2); ++x) visit(picture, warp.source(picture, float(x), float(y)));
    }
  }
}

void warp_to_nearest(const Warp& warp, const Tensor& pictures, const Tensor& outside, Tensor& result) {
  Ints pixels = index_list(result.size() / result.dim(3));
  auto next = pixels.begin();
  for_each_source(warp, result, [&](int64_t picture, std::optional<Position> at) {
    *next++ = at ? warp.pixel(picture, std::round(at->x), std::round(at->y)) : kNoRow;
  });
  fill_from(result, outside);
  take_rows(result, pictures, pixels, result.dim(3));
}

void warp_bilinearly(const Warp& warp, const Tensor& pictures, float outside, Tensor& result) {
  const Tensor source = pictures.cast(Type::F32);
  const std::span<const float> values = source.values<float>();
  const int64_t channels = result.dim(3);
  Tensor blended(Type::F32, result.shape());
  float* next = blended.mutable_values<float>().data();
  for_each_source(warp, result, [&](int64_t picture, std::optional<Position> at) {
    if (!at) {
      next = std::fill_n(next, channels, outside);
      return;
    }
    const float left = std::floor(at->x), top = std::floor(at->y), right = left + 1, bottom = top + 1;
    const std::array corners = {warp.pixel(picture, left, top), warp.pixel(picture, right, top),
                                warp.pixel(picture, left, bottom), warp.pixel(picture, right, bottom)};
    for (int64_t channel = 0; channel < channels; ++channel) {
      const auto value = [&](size_t i) {
        return corners[i] == kNoRow ? outside : values[corners[i] * channels + channel];
      };
      const auto across = [&](size_t i) { return (right - at->x) * value(i) + (at->x - left) * value(i + 1); };
      *next++ = (bottom - at->y) * across(0) + (at->y - top) * across(2);
    }
  });
  result.assign(blended);
}

}  // namespace

OpPtr warp_projectively(bool bilinear, WarpFill fill) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_real, "real numbers");
    s.equals(in[0].rank, 4);
    expect(s, in[1], Type::F32, {Dim(), 8});
    if (always_differ(in[1]->dim(0), 1) && always_differ(in[1]->dim(0), in[0]->dim(0)))
      fail("it has {} transforms for {} pictures", in[1]->dim(0).to_string(), in[0]->dim(0).to_string());
    const Dims size = expect_integer_vector(s, in[2], 2);
    if (size[0].is_at_most(0) || size[1].is_at_most(0)) fail("it cannot give pictures of size {}", to_string(size));
    if (in.size() > 3) expect(s, in[3], Type::F32, {});
    s.equals(out[0].type, in[0].type);
    s.equals(out[0].shape, Dims{in[0]->dim(0), size[0], size[1], in[0]->dim(3)});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Tensor outside = in.size() > 3 ? in[3].cast(in[0].type()) : Tensor::zeros(in[0].type(), {});
    const Warp warp(fill, in);
    bilinear ? warp_bilinearly(warp, in[0], float(outside.doubles()[0]), out[0])
             : warp_to_nearest(warp, in[0], outside, out[0]);
  };
  return define({.name = "WarpProjectively",
                 .attributes = {{"bilinear", bilinear},
                                {"fill", std::array{"CONSTANT", "REFLECT", "WRAP", "NEAREST"}[size_t(fill)]}},
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
