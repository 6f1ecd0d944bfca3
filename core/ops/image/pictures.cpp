#include "core/ops/image/pictures.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/media/jpeg.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

using Colour = std::array<double, 3>;

Colour to_hsv(const Colour& rgb) {
  const auto [r, g, b] = rgb;
  const double value = std::max({r, g, b}), range = value - std::min({r, g, b});
  // By table, since no CPU can predict which component is the greatest.
  const size_t greatest = size_t{r != value} * (1 + size_t{g != value});
  const double sixths = std::array{g - b, b - r, r - g}[greatest] / range + 2 * double(greatest);
  const double hue = range > 0 ? sixths / 6 : 0;
  return {hue + double(hue < 0), value > 0 ? range / value : 0, value};
}

// `spread` is the greatest component less the least.
Colour to_rgb(double hue, double spread, double value) {
  const auto part = [&](double share) { return value - spread * (1 - std::clamp(share, 0.0, 1.0)); };
  const double sixths = 6 * hue;
  return {part(std::fabs(sixths - 3) - 1), part(2 - std::fabs(sixths - 2)), part(2 - std::fabs(sixths - 4))};
}

Colour changed(ColourChange change, const Colour& colour, double amount) {
  if (change == ColourChange::RgbToHsv) return to_hsv(colour);
  const auto [hue, saturation, value] = change == ColourChange::HsvToRgb ? colour : to_hsv(colour);
  if (change == ColourChange::TurnHue) {
    return to_rgb(hue + amount - std::floor(hue + amount), value - std::ranges::min(colour), value);
  }
  return to_rgb(
      hue, value * (change == ColourChange::HsvToRgb ? saturation : std::clamp(saturation * amount, 0.0, 1.0)), value);
}

Tensor decoded(const std::string& bytes, media::Decoding decoding, Frames frames) {
  const Type type = decoding.type;
  if (type == Type::F32) decoding.type = Type::U16;
  Tensor picture = media::decode_picture(bytes, decoding);
  Shape shape = picture.shape();
  if (frames == Frames::First && picture.rank() == 4) {
    if (shape[0] == 0) fail("the GIF file has no frames");
    picture = taken(picture, Ints{0});
    shape.erase(shape.begin());
  }
  if (frames == Frames::All && picture.rank() == 3) shape.insert(shape.begin(), 1);
  if (picture.type() == type) return picture.reshaped(shape);
  const float brightest = picture.type() == Type::U8 ? 255 : 65535;
  picture = picture.cast(Type::F32);
  for (float& value : picture.mutable_values<float>()) value *= type == Type::F32 ? 1 / brightest : 256;
  return picture.cast(type).reshaped(shape);
}

}  // namespace

OpPtr decode_picture(media::Decoding decoding, Frames frames) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::String, {});
    s.equals(out[0].type, decoding.type);
    if (frames != Frames::AsStored) s.equals(out[0].rank, frames == Frames::All ? 4 : 3);
    if (decoding.channels != 0) s.equals(out[0].shape[-1], decoding.channels);
  };
  return define({.name = "DecodePicture",
                 .attributes = {{"channels", int64_t(decoding.channels)},
                                {"type", decoding.type},
                                {"shrink", int64_t(decoding.shrink)},
                                {"smooth_chroma", decoding.smooth_chroma},
                                {"accurate_transform", decoding.accurate_transform},
                                {"frames", int64_t(frames)}},
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) {
                   out[0] = decoded(in[0].values<std::string>()[0], decoding, frames);
                 }});
}

OpPtr decode_jpeg_crop(media::Decoding decoding) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::String, {});
    const Dims crop = expect_integer_vector(s, in[1], 4);
    if (crop[2].is_at_most(0) || crop[3].is_at_most(0)) fail("the crop {} is empty", to_string(crop));
    expect(s, out[0], Type::U8, {crop[2], crop[3], decoding.channels != 0 ? decoding.channels : Dim()});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Ints crop = in[1].ints();
    out[0] = media::decode_jpeg_crop(in[0].values<std::string>()[0], decoding, {crop[0], crop[1], crop[2], crop[3]});
  };
  return define({.name = "DecodeAndCropJpeg",
                 .attributes = {{"channels", decoding.channels},
                                {"ratio", decoding.shrink},
                                {"fancy_upscaling", decoding.smooth_chroma},
                                {"dct_method", decoding.accurate_transform ? "INTEGER_ACCURATE" : ""}},
                 .rules = rules,
                 .eval = eval});
}

OpPtr jpeg_shape(Type type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::String, {});
    expect(s, out[0], type, {3});
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    out[0].assign(media::jpeg_shape(in[0].values<std::string>()[0]));
  };
  return define({.name = "ExtractJpegShape", .attributes = {{"type", type}}, .rules = rules, .eval = eval});
}

OpPtr encode_png(int64_t compression) {
  if (compression < -1 || compression > 9) fail("its compression {} is not from -1 to 9", compression);
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(
        in[0].type, [](Type type) { return type == Type::U8 || type == Type::U16; }, "u8 or u16");
    s.equals(out[0].type, Type::String);
    share_leading_axes(s, out[0], 0, in[0], 3);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Shape shape(in[0].shape().end() - 3, in[0].shape().end());
    for (int64_t i = 0; i < out[0].size(); ++i) {
      const Tensor picture =
          Tensor::borrow(in[0].type(), shape, in[0].data() + i * (in[0].byte_size() / out[0].size()));
      out[0].mutable_values<std::string>()[i] = media::encode_png(picture, int(compression));
    }
  };
  return define({.name = "EncodePng", .attributes = {{"compression", compression}}, .rules = rules, .eval = eval});
}

OpPtr change_colours(ColourChange change) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_float, "a float type");
    s.equals(in[0].shape[-1], 3);
    s.alike(out[0], in[0]);
    if (in.size() == 1) return;
    s.require_rank(in[0], 3);
    expect(s, in[1], Type::F32, {});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    std::vector<double> all = in[0].doubles();
    const double amount = in.size() > 1 ? in[1].doubles()[0] : 0;
    for (size_t i = 0; i < all.size(); i += 3)
      std::ranges::copy(changed(change, {all[i], all[i + 1], all[i + 2]}, amount), &all[i]);
    out[0].assign(all);
  };
  return define({.name = std::array{"RgbToHsv", "HsvToRgb", "TurnHue", "ScaleSaturation"}[size_t(change)],
                 .axis_map = mixes_last_axes(1),
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
