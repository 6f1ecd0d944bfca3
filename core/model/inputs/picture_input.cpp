#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/text.h"
#include "core/media/picture.h"
#include "core/media/resample.h"
#include "core/model/inputs/media_input.h"
#include "core/ops/copy.h"

namespace tract {
namespace {

using Fit = MediaOptions::Fit;
using Steps = std::vector<std::string>;

// Which dims of an input are those of a picture.
struct Layout {
  Dim rows, columns, channels = 1;
  bool channels_first = false;
};

bool could_be_channels(const Dim& dim) { return dim.integer().value_or(1) <= 4; }

// All the pixels of a square picture along one axis.
std::optional<Layout> flat_layout(int64_t size) {
  for (const int64_t channels : {1, 3}) {
    const int64_t side = std::llround(std::sqrt(double(size) / double(channels)));
    if (side > 1 && side < 1 << 20 && side * side * channels == size) return Layout{side, side, channels};
  }
  return std::nullopt;
}

std::optional<Layout> layout_of(const Dims& d) {
  if (d.size() == 4 && could_be_channels(d[1]) && d[1].integer() && !(d[3].integer() && could_be_channels(d[3]))) {
    return Layout{d[2], d[3], d[1], true};
  }
  if (d.size() == 4 && could_be_channels(d[3])) return Layout{d[1], d[2], d[3]};
  if (d.size() == 3 && could_be_channels(d[2]) && (d[2].integer() || !d[0].integer() || !could_be_channels(d[0]))) {
    return Layout{d[0], d[1], d[2]};
  }
  if (d.size() == 3 && could_be_channels(d[0])) return Layout{d[1], d[2], d[0].integer().value_or(1), true};
  const bool is_flat = d.size() == 1 || (d.size() == 2 && d[0].integer().value_or(1) == 1 && d[1].integer());
  if (is_flat) return d.back().integer() ? flat_layout(*d.back().integer()) : std::nullopt;
  return d.size() == 2 ? std::optional(Layout{d[0], d[1]}) : std::nullopt;
}

// The input's shape, once a picture of [rows, columns, channels] has settled its open dims.
Shape shape_with(const Dims& dims, const Layout& layout, const Shape& picture) {
  Shape own = layout.channels_first ? Shape{1, picture[2], picture[0], picture[1]}
                                    : Shape{1, picture[0], picture[1], picture[2]};
  if (dims.size() == 2 && volume(picture) != dims[1].integer()) own.pop_back();
  if (dims.size() == 2 && volume(picture) == dims[1].integer()) own = {1, volume(picture)};
  Shape shape(own.end() - std::ssize(dims), own.end());
  for (size_t axis = 0; axis < dims.size(); ++axis) shape[axis] = dims[axis].integer().value_or(shape[axis]);
  return shape;
}

// EXIF's orientations 5 to 8 swap the axes, and each mirrors none, one or both of them.
Tensor upright(const Tensor& picture, int orientation) {
  ops::Copy copy{0, 0, picture.shape(), 0, strides_of(picture.shape())};
  if (orientation >= 5) {
    std::swap(copy.shape[0], copy.shape[1]);
    std::swap(copy.from_strides[0], copy.from_strides[1]);
  }
  const int run = (orientation - 1) % 4;
  for (const int axis : {0, 1}) {
    if (axis == 0 ? run < 2 : run == 0 || run == 3) continue;
    copy.from += (copy.shape[axis] - 1) * copy.from_strides[axis];
    copy.from_strides[axis] *= -1;
  }
  copy.to_strides = strides_of(copy.shape);
  Tensor result(picture.type(), copy.shape);
  ops::run_copy(copy, picture, result);
  return result;
}

// The value of white in a decoded picture.
float white_of(const Tensor& picture) { return picture.type() == Type::U8 ? 255 : 65535; }

Tensor decoded(std::string_view bytes, Steps& steps) {
  const auto [picture, orientation, is_animated] = media::decode_as_shown(bytes);
  steps.push_back(fmt::format("{}x{} {}{} {}", picture.dim(1), picture.dim(0),
                              picture.type() == Type::U16 ? "16-bit " : "",
                              std::array{"grey", "grey and alpha", "RGB", "RGBA"}[picture.dim(2) - 1],
                              std::array{"JPEG", "PNG", "GIF", "BMP"}[size_t(*media::picture_format(bytes))]));
  if (is_animated) steps.emplace_back("first frame");
  if (orientation == 1) return picture;
  steps.emplace_back("turned upright");
  return upright(picture, orientation);
}

// Lays a picture that has an alpha channel over the background. It has to come before resizing, which would mix in the
// colours that hide under clear pixels.
template <class Sample>
Tensor blended(const Tensor& picture, const MediaOptions& options, Steps& steps) {
  const MediaOptions::Background background = options.background.value_or(MediaOptions::Background{});
  const bool is_ground_grey = std::ranges::count(background.rgb, background.rgb[0]) == 3;
  const int64_t own = picture.dim(2), channels = own == 2 && is_ground_grey ? 1 : 3;
  const double white = white_of(picture);
  Tensor result(picture.type(), {picture.dim(0), picture.dim(1), channels});
  const std::span<Sample> samples = result.mutable_values<Sample>();
  const Sample* from = picture.values<Sample>().data();
  bool has_clear = false, has_ink = false;
  for (auto to = samples.begin(); to != samples.end(); from += own) {
    const double opacity = from[own - 1] / white;
    has_clear |= opacity < 1;
    has_ink |= opacity > 0;
    for (int c = 0; c < channels; ++c)
      *to++ = Sample(std::lround(opacity * from[own == 2 ? 0 : c] + (1 - opacity) * background.rgb[c] * white / 255));
  }
  if (!has_clear) return result;
  if (has_ink && !options.background && std::ranges::count(samples, Sample(white)) == result.size()) {
    fail_with_hint("it is white on a clear ground, so nothing of it would show on white",
                   "choose the ground, as in --background black");
  }
  steps.push_back(fmt::format("blended onto {}{}", background.name, options.background ? "" : " (see --background)"));
  return result;
}

// In f32. An open side keeps the proportions.
Tensor resized(const Tensor& picture, const Layout& layout, const MediaOptions& options, Steps& steps) {
  const std::array<std::optional<int64_t>, 2> wanted = {layout.rows.integer(), layout.columns.integer()};
  std::array<double, 2> scales;
  for (const int side : {0, 1}) {
    const int given = wanted[side] ? side : 1 - side;
    scales[side] = wanted[given] ? double(*wanted[given]) / double(picture.dim(given)) : 1;
  }
  Shape shape = {1, 0, 0, picture.dim(2)};
  for (const int side : {0, 1}) {
    shape[side + 1] =
        wanted[side].value_or(std::max<int64_t>(std::llround(scales[side] * double(picture.dim(side))), 1));
  }
  if (shape[1] == picture.dim(0) && shape[2] == picture.dim(1)) return picture.cast(Type::F32);
  const Fit fit = scales[0] == scales[1] ? Fit::Stretch : options.fit.value_or(Fit::Stretch);
  steps.push_back(
      fmt::format("{} to {}x{} (bilinear{})",
                  scales[0] == scales[1] ? "resized" : std::array{"stretched", "cropped", "padded"}[size_t(fit)],
                  shape[2], shape[1], options.antialias ? ", antialiased" : ""));
  Tensor result(Type::F32, shape);
  const auto taps = [&](int side) {
    const auto from = double(picture.dim(side)), to = double(shape[side + 1]);
    const double scale = fit == Fit::Stretch ? to / from
                         : fit == Fit::Crop  ? std::ranges::max(scales)
                                             : std::ranges::min(scales);
    return filter_taps(media::Filter::Triangle, picture.dim(side), shape[side + 1], scale, (to - from * scale) / 2,
                       options.antialias);
  };
  media::resample(picture.reshaped({1, picture.dim(0), picture.dim(1), picture.dim(2)}), taps(0), taps(1), result);
  return result.reshaped({shape[1], shape[2], shape[3]});
}

Tensor with_channels(const Tensor& picture, int64_t channels, float white, bool bgr, Steps& steps) {
  const int64_t own = picture.dim(2);
  if (bgr && channels < 3) fail<UsageError>("--bgr has no effect, as the input is grey");
  if (own % 2 > channels % 2) steps.emplace_back("alpha added");
  if ((own < 3) != (channels < 3)) steps.emplace_back(channels < 3 ? "made grey" : "made RGB");
  if (bgr) steps.emplace_back("blue first");
  Tensor result(Type::F32, {picture.dim(0), picture.dim(1), channels});
  const float* from = picture.values<float>().data();
  float* to = result.mutable_values<float>().data();
  for (int64_t pixel = 0; pixel < picture.size() / own; ++pixel, from += own) {
    if (channels < 3) *to++ = own < 3 ? from[0] : 0.299f * from[0] + 0.587f * from[1] + 0.114f * from[2];
    for (int c = 0; c < 3 && channels >= 3; ++c) *to++ = from[own < 3 ? 0 : bgr ? 2 - c : c];
    if (channels % 2 == 0) *to++ = own % 2 == 0 ? from[own - 1] : white;
  }
  return result;
}

std::vector<double> per_channel(const std::vector<double>& given, double neutral, int64_t channels, const char* flag,
                                const char* verb, Steps& steps) {
  if (given.size() > 1 && std::ssize(given) != channels) {
    fail<UsageError>("{} has {} numbers, and the input has {}", flag, given.size(), counted(channels, "channel"));
  }
  std::vector<std::string> texts;
  for (const double number : given) texts.push_back(fmt::format("{}", number));
  if (!given.empty()) steps.push_back(verb + join(texts, ","));
  return given.size() > 1 ? given : std::vector<double>(channels, given.empty() ? neutral : given[0]);
}

// Integers get the file's own numbers, if they are wide enough.
std::pair<double, double> default_range(const Tensor& picture, float white, Type type) {
  if (is_float(type)) return {0, 1};
  if (size_of(type) == 1) return storage_of(type) == Type::I8 ? std::pair(-128, 127) : std::pair(0, 255);
  if (storage_of(type) == Type::I16 && std::ranges::max(picture.values<float>()) > INT16_MAX) {
    fail_with_hint(fmt::format("its 16-bit values do not all fit {}", name_of(type)),
                   "say what black and white become, as in --pixel-range -32768..32767");
  }
  return {0, white};
}

void scale_pixels(Tensor& picture, float white, Type type, const MediaOptions& options, Steps& steps) {
  const auto [low, high] = options.pixel_range ? *options.pixel_range : default_range(picture, white, type);
  steps.push_back(
      fmt::format("scaled to {:.7g}..{:.7g}{}", low, high, options.pixel_range ? "" : " (see --pixel-range)"));
  const int64_t channels = picture.dim(2);
  const std::vector<double> mean = per_channel(options.mean, 0, channels, "--mean", "minus ", steps);
  const std::vector<double> deviation = per_channel(options.deviation, 1, channels, "--std", "divided by ", steps);
  int64_t c = 0;
  for (float& value : picture.mutable_values<float>()) {
    value = float((low + value * (high - low) / white - mean[c]) / deviation[c]);
    c = c + 1 == channels ? 0 : c + 1;
  }
}

}  // namespace

Tensor rounded_to(Tensor values, Type type) {
  if (is_float(type)) return values.cast(type);
  const double count = std::ldexp(1, 8 * int(size_of(type))), least = is_unsigned(storage_of(type)) ? 0 : -count / 2;
  for (float& value : values.mutable_values<float>())
    value = float(std::clamp<double>(std::rint(value), least, least + count - 1));
  return values.cast(type);
}

Converted convert_picture(std::string_view bytes, const Fact& fact, const MediaOptions& options) {
  const Dims dims = fact.shape.value_or(Dims{1, Dim(), Dim(), 3});
  const std::optional<Layout> layout = layout_of(dims);
  if (!layout || fact.size() == 0) {
    fail_with_hint(fmt::format("a picture does not fit {}", fact.to_string()),
                   "give the input's shape with another -i before this one, or feed a later tensor with --input-node");
  }
  Steps steps;
  Tensor picture = decoded(bytes, steps);
  const float white = white_of(picture);
  const int64_t channels = layout->channels.integer().value_or(picture.dim(2) < 3 ? 1 : 3);
  if (picture.dim(2) % 2 == 0 && (channels % 2 == 1 || options.background))
    picture = (picture.type() == Type::U8 ? blended<uint8_t> : blended<uint16_t>)(picture, options, steps);
  picture = with_channels(resized(picture, *layout, options, steps), channels, white, options.bgr, steps);
  const Type type = fact.type.value_or(Type::F32);
  scale_pixels(picture, white, type, options, steps);
  const Shape shape = shape_with(dims, *layout, picture.shape());
  if (layout->channels_first && channels > 1) steps.emplace_back("channels first");
  if (layout->channels_first) picture = ops::transposed(picture, {2, 0, 1});
  const int64_t copies = volume(shape) / picture.size();
  if (copies > 1) steps.push_back(fmt::format("repeated {} times", copies));
  return {
      ops::broadcast_to(rounded_to(picture, type).reshaped({picture.size()}), {copies, picture.size()}).reshaped(shape),
      steps};
}

}  // namespace tract
