#pragma once

#include "core/tensor/tensor.h"

namespace tract::media {

struct Sound {
  /// f32 [frames, channels], from -1 to 1.
  Tensor samples;
  int64_t rate = 0;
};

/// What a data size of 0 means. TensorFlow takes it as written, but a recorder that is stopped short, or that writes to
/// a pipe, leaves it so before all its samples.
enum class ZeroSize { IsEmpty, IsUnset };

bool is_wav(std::string_view bytes);
/// Reads PCM of 8 to 32 bits, and floats.
Sound decode_wav(std::string_view bytes, ZeroSize zero_size = ZeroSize::IsEmpty);
/// As 16-bit PCM.
std::string encode_wav(const Sound& sound);

}  // namespace tract::media
