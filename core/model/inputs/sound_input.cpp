#include <algorithm>
#include <cmath>

#include "core/base/checked.h"
#include "core/base/text.h"
#include "core/media/resample.h"
#include "core/media/sound.h"
#include "core/model/inputs/media_input.h"
#include "core/ops/copy.h"

namespace tract {
namespace {

// The first that is long, or is open and not the batch's. Failing that, the very first.
int time_axis(const Dims& dims) {
  constexpr int64_t kMaxChannels = 8;
  const auto is_open = [](const Dim& dim) { return !dim.integer(); };
  const auto open = std::find_if(dims.begin() + 1, dims.end(), is_open);
  const auto long_one =
      std::find_if(dims.begin(), open, [](const Dim& dim) { return dim.integer().value_or(0) > kMaxChannels; });
  return long_one == dims.end() ? 0 : int(long_one - dims.begin());
}

Tensor resampled(const media::Sound& sound, int64_t rate) {
  const int64_t frames = sound.samples.dim(0), channels = sound.samples.dim(1);
  Tensor result(Type::F32, {checked_mul(frames, rate) / sound.rate, channels});
  if (result.size() == 0) return result;
  // The shift keeps the first samples of both at one instant.
  const double scale = double(rate) / double(sound.rate);
  media::resample(sound.samples.reshaped({1, 1, frames, channels}), filter_taps(media::Filter::Box, 1, 1, 1, 0, false),
                  filter_taps(media::Filter::Lanczos5, frames, result.dim(0), scale, (1 - scale) / 2, true), result);
  return result;
}

// Cut or padded with silence. Several channels become one by their mean, and one becomes several by repeating.
Tensor fitted(const Tensor& samples, int64_t frames, int64_t channels, float full_scale) {
  Tensor result = Tensor::zeros(Type::F32, {frames, channels});
  const int64_t own = samples.dim(1);
  for (int64_t frame = 0; frame < std::min(frames, samples.dim(0)); ++frame) {
    for (int64_t c = 0; c < std::max(own, channels); ++c) {
      result.mutable_values<float>()[frame * channels + c % channels] +=
          samples.values<float>()[frame * own + c % own] * full_scale / float(std::max<int64_t>(own / channels, 1));
    }
  }
  return result;
}

}  // namespace

Converted convert_sound(std::string_view bytes, const Fact& fact, const MediaOptions& options) {
  media::Sound sound = media::decode_wav(bytes, media::ZeroSize::IsUnset);
  const int64_t own_channels = sound.samples.dim(1);
  std::vector<std::string> steps = {fmt::format("WAV of {:.3g} s at {} Hz, {}",
                                                double(sound.samples.dim(0)) / double(sound.rate), sound.rate,
                                                counted(own_channels, "channel"))};
  if (options.sample_rate.value_or(sound.rate) != sound.rate) {
    sound.samples = resampled(sound, *options.sample_rate);
    steps.push_back(fmt::format("resampled to {} Hz", *options.sample_rate));
  }

  const Dims dims = fact.shape.value_or(Dims{1, Dim()});
  const int time = dims.empty() ? 0 : time_axis(dims);
  Shape shape;
  for (const Dim& dim : dims) shape.push_back(dim.integer().value_or(1));
  const bool channels_first = time > 0 && time + 1 == std::ssize(shape) && shape[time - 1] == own_channels;
  const int64_t channels = channels_first ? own_channels
                           : dims.empty() ? 0
                                          : volume(std::span(shape).subspan(time + 1));
  if (volume(shape) == 0 || (channels != own_channels && channels != 1 && channels != 2) ||
      (channels == 2 && own_channels > 2)) {
    fail_with_hint(
        fmt::format("the samples of a sound do not fit {}", fact.to_string()),
        "if the input takes features such as MFCCs, feed the tensor that they are made from, or an .npy file");
  }
  const int64_t own_frames = sound.samples.dim(0), frames = shape[time] = dims[time].integer().value_or(own_frames);
  if (channels != own_channels) steps.emplace_back(channels == 1 ? "mixed to mono" : "made stereo");
  if (frames != own_frames)
    steps.push_back(
        fmt::format("{} from {} to {} samples", frames < own_frames ? "cut" : "padded", own_frames, frames));
  const Type type = fact.type.value_or(Type::F32);
  if (size_of(type) < 2 || is_unsigned(storage_of(type))) fail("signed 16-bit samples do not fit {}", fact.to_string());
  steps.emplace_back(is_float(type) ? "scaled to -1..1" : "scaled to -32768..32767");
  Tensor value = rounded_to(fitted(sound.samples, frames, channels, is_float(type) ? 1 : 32768), type);
  if (channels_first) value = ops::transposed(value, {1, 0});
  const int64_t copies = volume(std::span(shape).first(time - channels_first));
  if (copies > 1) steps.push_back(fmt::format("repeated {} times", copies));
  return {ops::broadcast_to(value.reshaped({value.size()}), {copies, value.size()}).reshaped(shape), steps};
}

}  // namespace tract
