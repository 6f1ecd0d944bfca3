#pragma once

#include "core/graph/op.h"

// Sound files and the features that keyword spotters start from.
namespace tract::ops {

/// (bytes) -> (samples [frames, channels], rate). The sound is cut or padded with silence to `frames`, and its last
/// channel repeats up to `channels`; -1 leaves either as it is.
OpPtr decode_wav(int64_t frames, int64_t channels);
/// (samples, rate).
OpPtr encode_wav();

/// (samples [frames, channels]) -> [channels, slices, bins], under a Hann window padded to a power of two.
OpPtr spectrogram(int64_t window, int64_t stride, bool squared);

struct MelBank {
  float lowest_hz, highest_hz;
  int64_t filters, coefficients;
};
/// (squared spectrogram, rate): mel-frequency cepstral coefficients.
OpPtr mfcc(MelBank bank);

}  // namespace tract::ops
