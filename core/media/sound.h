#pragma once

#include "core/tensor/tensor.h"

namespace tract::media {

struct Sound {
  /// f32 [frames, channels], from -1 to 1.
  Tensor samples;
  int64_t rate = 0;
};

bool is_wav(std::string_view bytes);
/// Reads PCM of 8 to 32 bits, and floats.
Sound decode_wav(std::string_view bytes);
/// As 16-bit PCM.
std::string encode_wav(const Sound& sound);

}  // namespace tract::media
