#include "core/ops/signal/audio.h"
#include "core/ops/signal/fourier.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {

void register_signals(Registry& r) {
  constexpr const char* kTransforms[4][3] = {{"FFT", "FFT2D", "FFT3D"},
                                             {"IFFT", "IFFT2D", "IFFT3D"},
                                             {"RFFT", "RFFT2D", "RFFT3D"},
                                             {"IRFFT", "IRFFT2D", "IRFFT3D"}};
  for (int i = 0; i < 12; ++i) {
    const auto kind = ops::FftKind(i / 3);
    r.add(kTransforms[i / 3][i % 3], kind < ops::FftKind::RealForward ? 1 : 2,
          [=](Import& node) { return node.add_as_is(ops::fourier(kind, i % 3 + 1)); });
  }
  r.add("DecodeWav", 1, as_is([](A a) {
          return ops::decode_wav(a.integer("desired_samples", -1), a.integer("desired_channels", -1));
        }));
  r.add("EncodeWav", 2, as_is(ops::encode_wav));
  r.add("AudioSpectrogram", 1, as_is([](A a) {
          return ops::spectrogram(a.integer("window_size"), a.integer("stride"), a.flag("magnitude_squared", false));
        }));
  r.add("Mfcc", 2, as_is([](A a) {
          return ops::mfcc({a.real("lower_frequency_limit", 20), a.real("upper_frequency_limit", 4000),
                            a.integer("filterbank_channel_count", 40), a.integer("dct_coefficient_count", 13)});
        }))
      .limits = "up to 4,096 filters, which end at or below half the sample rate";
}

}  // namespace tract::tf
