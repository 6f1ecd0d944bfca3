#pragma once

#include "core/tensor/tensor.h"

// A picture is a tensor [rows, columns, channels]: grey, grey and alpha, RGB or RGBA.
namespace tract::media {

enum class PictureFormat { Jpeg, Png, Gif, Bmp };

/// By the first bytes.
std::optional<PictureFormat> picture_format(std::string_view bytes);

struct Decoding {
  /// 0 for as many as the file has.
  int channels = 0;
  /// u8, or u16 for PNG.
  Type type = Type::U8;
  // For JPEG.
  int shrink = 1;
  bool smooth_chroma = true;
  bool accurate_transform = false;
};

/// The pixels that TensorFlow's decoders give. A GIF gives its frames: [frames, rows, columns, 3].
Tensor decode_picture(std::string_view bytes, const Decoding& decoding);

struct Shown {
  /// u8, or u16 for a PNG of 16 bits. There is an alpha channel if the file can have clear pixels.
  Tensor picture;
  /// How it is to be turned, as EXIF numbers it from 1 (upright) to 8.
  int orientation = 1;
  /// Whether other frames follow this one.
  bool is_animated = false;
};

/// What a picture viewer shows, which is more than TensorFlow reads: palettes, colour masks and clear colours count.
Shown decode_as_shown(std::string_view bytes);

/// Of u8 or u16. `compression` is zlib's level, or -1.
std::string encode_png(const Tensor& picture, int compression = -1);

}  // namespace tract::media
