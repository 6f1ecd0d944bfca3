#include "core/ops/signal/audio.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/media/sound.h"
#include "core/ops/define.h"
#include "core/ops/signal/fourier.h"

namespace tract::ops {
namespace {

using std::numbers::pi;

void slice_and_transform(const Tensor& samples, int64_t window, int64_t stride, bool squared, Tensor& result) {
  const int64_t channels = result.dim(0), slices = result.dim(1), bins = result.dim(2), length = 2 * (bins - 1);
  std::vector<double> hann(window);
  for (int64_t i = 0; i < window; ++i) hann[i] = 0.5 - 0.5 * std::cos(2 * pi * double(i) / double(window));
  const auto x = samples.values<float>();
  float* y = result.mutable_values<float>().data();
  // A block at a time, to stay in the cache. In f64, since the logarithms that follow magnify the quiet bins.
  constexpr int64_t kBlock = 64;
  for (int64_t first = 0; first < channels * slices; first += kBlock) {
    const int64_t count = std::min(kBlock, channels * slices - first);
    Tensor frames = Tensor::zeros(Type::F64, {count, length}), spectra(Type::C128, {count, bins});
    for (int64_t line = first; line < first + count; ++line) {
      double* frame = &frames.mutable_values<double>()[(line - first) * length];
      const float* from = &x[line % slices * stride * channels + line / slices];
      for (int64_t i = 0; i < window; ++i) frame[i] = from[i * channels] * hann[i];
    }
    transform_rows(FftKind::RealForward, frames, spectra, length);
    const auto* parts = reinterpret_cast<const double*>(spectra.data());
    for (int64_t i = 0; i < spectra.size(); ++i, parts += 2) {
      const auto power = float(parts[0] * parts[0] + parts[1] * parts[1]);
      *y++ = squared ? power : std::sqrt(power);
    }
  }
}

double mel(double hz) { return 1127 * std::log1p(hz / 700); }

// A bin lies between the centres of two triangular filters, and is shared between them.
struct Share {
  int64_t bin, upper_filter;
  double lower_part;
};

std::vector<Share> mel_shares(const MelBank& bank, int64_t bins, int64_t rate) {
  const double hz_per_bin = 0.5 * double(rate) / double(bins - 1), lowest = mel(bank.lowest_hz);
  if (rate <= 0 || bins < 2 || bank.highest_hz / hz_per_bin >= double(bins)) {
    fail("{} bins at a sample rate of {} Hz do not reach its upper limit of {} Hz", bins, rate, bank.highest_hz);
  }
  const double spacing = (mel(bank.highest_hz) - lowest) / double(bank.filters + 1);
  std::vector<Share> shares;
  for (auto bin = int64_t(1.5 + bank.lowest_hz / hz_per_bin); bin <= int64_t(bank.highest_hz / hz_per_bin); ++bin) {
    const double place = (mel(double(bin) * hz_per_bin) - lowest) / spacing;
    const int64_t upper = std::clamp<int64_t>(int64_t(std::ceil(place)) - 1, 0, bank.filters);
    shares.push_back({bin, upper, double(upper + 1) - place});
  }
  return shares;
}

void cepstra(const MelBank& bank, const Tensor& power, int64_t rate, Tensor& result) {
  const std::vector<Share> shares = mel_shares(bank, power.dim(2), rate);
  const int64_t filters = bank.filters;
  // cos(pi / filters * i * (j + 0.5)) repeats every 4 * filters steps of i * (2 j + 1).
  std::vector<double> cosines(4 * filters), energies(filters + 2);
  for (int64_t k = 0; k < 4 * filters; ++k)
    cosines[k] = std::sqrt(2 / double(filters)) * std::cos(pi * double(k) / double(2 * filters));
  float* y = result.mutable_values<float>().data();
  for (int64_t first = 0; first < power.size(); first += power.dim(2)) {
    const float* row = &power.values<float>()[first];
    std::ranges::fill(energies, 0);  // with a spare one on each side
    for (const Share& share : shares) {
      const double size = std::sqrt(double(row[share.bin]));
      energies[share.upper_filter] += size * share.lower_part;
      energies[share.upper_filter + 1] += size - size * share.lower_part;
    }
    for (double& energy : energies) energy = std::log(std::max(energy, 1e-12));
    for (int64_t i = 0; i < bank.coefficients; ++i) {
      double sum = 0;
      for (int64_t j = 0, k = i; j < filters; ++j, k += 2 * i - (k + 2 * i < 4 * filters ? 0 : 4 * filters))
        sum += cosines[k] * energies[j + 1];
      *y++ = float(sum);
    }
  }
}

}  // namespace

OpPtr decode_wav(int64_t frames, int64_t channels) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::String, {});
    expect(s, out[0], Type::F32, {frames == -1 ? Dim() : frames, channels == -1 ? Dim() : channels});
    expect(s, out[1], Type::I32, {});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const media::Sound sound = media::decode_wav(in[0].values<std::string>()[0]);
    const int64_t own_frames = sound.samples.dim(0), own_channels = sound.samples.dim(1);
    out[0] = Tensor::zeros(Type::F32, {frames == -1 ? own_frames : frames, channels == -1 ? own_channels : channels});
    const auto from = sound.samples.values<float>();
    float* to = out[0].mutable_values<float>().data();
    for (int64_t frame = 0; frame < std::min(own_frames, out[0].dim(0)); ++frame) {
      for (int64_t c = 0; c < out[0].dim(1); ++c) *to++ = from[frame * own_channels + std::min(c, own_channels - 1)];
    }
    out[1].assign(Ints{sound.rate});
  };
  return define({.name = "DecodeWav",
                 .attributes = {{"frames", frames}, {"channels", channels}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = eval});
}

OpPtr encode_wav() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::F32, {Dim(), Dim()});
    expect_integers(s, in[1], 0);
    expect(s, out[0], Type::String, {});
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    out[0] = Tensor::scalar(media::encode_wav({in[0], in[1].ints()[0]}));
  };
  return define({.name = "EncodeWav", .rules = rules, .eval = eval});
}

OpPtr spectrogram(int64_t window, int64_t stride, bool squared) {
  if (window < 2 || window > INT32_MAX || stride < 1 || stride > INT32_MAX)
    fail("it cannot slide a window of {} by {}", window, stride);
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::F32, {Dim(), Dim()});
    const Dim slices = max((in[0]->dim(0) - window) / stride + 1, 0);
    expect(s, out[0], Type::F32, {Dim(), slices, int64_t(std::bit_ceil(uint64_t(window))) / 2 + 1});
    s.equals(out[0].shape[0], in[0].shape[1]);
  };
  return define(
      {.name = "Spectrogram",
       .attributes = {{"window", window}, {"stride", stride}, {"squared", squared}},
       .rules = rules,
       .eval = [=](const Tensors& in, Tensors& out) { slice_and_transform(in[0], window, stride, squared, out[0]); },
       .multiply_adds =
           [=](const Facts&, const Facts& out) {
             return out[0].size() * int64_t(2 * std::bit_width(uint64_t(window)));
           }});
}

OpPtr mfcc(MelBank bank) {
  constexpr int64_t kMaxFilters = 1 << 12;
  if (bank.filters > kMaxFilters || bank.coefficients < 1 || bank.coefficients > bank.filters) {
    fail("it cannot make {} coefficients of {} filters", bank.coefficients, bank.filters);
  }
  if (!(bank.lowest_hz >= 0 && bank.highest_hz > bank.lowest_hz))
    fail("it has no frequencies from {} to {}", bank.lowest_hz, bank.highest_hz);
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::F32, {Dim(), Dim(), Dim()});
    expect_integers(s, in[1], 0);
    expect(s, out[0], Type::F32, {Dim(), Dim(), bank.coefficients});
    share_leading_axes(s, out[0], 1, in[0], 1);
  };
  return define({.name = "Mfcc",
                 .attributes = {{"lowest_hz", bank.lowest_hz},
                                {"highest_hz", bank.highest_hz},
                                {"filters", bank.filters},
                                {"coefficients", bank.coefficients}},
                 .axis_map = mixes_last_axes(1),
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { cepstra(bank, in[0], in[1].ints()[0], out[0]); },
                 .multiply_adds = [=](const Facts& in,
                                      const Facts& out) { return in[0].size() * 2 + out[0].size() * bank.filters; }});
}

}  // namespace tract::ops
