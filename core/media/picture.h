#pragma once

#include "core/tensor/tensor.h"

// A picture is a tensor [rows, columns, channels]: grey, grey and alpha, RGB or RGBA. The pixels are the ones that
// TensorFlow's decoders give.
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

/// A GIF gives its frames: [frames, rows, columns, 3].
Tensor decode_picture(std::string_view bytes, const Decoding& decoding);

/// How a camera was held, as EXIF numbers it from 1 (upright) to 8.
int jpeg_orientation(std::string_view bytes);

/// Of u8 or u16. `compression` is zlib's level, or -1.
std::string encode_png(const Tensor& picture, int compression = -1);

// The parts of `decode_picture` that have files of their own.
Tensor decode_gif(std::string_view bytes);
Tensor decode_jpeg(std::string_view bytes, const Decoding& decoding);
Tensor decode_png(std::string_view bytes, const Decoding& decoding);

}  // namespace tract::media
