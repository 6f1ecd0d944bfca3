#include "core/media/picture.h"

#include <cstdlib>

#include "core/media/bytes.h"

namespace tract::media {
namespace {

Tensor decode_bmp(std::string_view bytes, int wanted) {
  const int64_t start = number_at<uint32_t>(bytes, 10), width = number_at<int32_t>(bytes, 18);
  const int64_t signed_height = number_at<int32_t>(bytes, 22), height = std::abs(signed_height);
  const int bits = number_at<uint16_t>(bytes, 28), stored = bits / 8, channels = wanted ? wanted : stored;
  const auto compression = number_at<uint32_t>(bytes, 30);
  if ((bits != 8 && bits != 24 && bits != 32) || (compression != 0 && compression != 3)) {
    fail("the BMP file is compressed, or has {} bits a pixel in place of 8, 24 or 32", bits);
  }
  if (channels == 2 || (channels == 1 && stored > 1))
    fail("a BMP file of {} bits cannot give {} channels", bits, channels);
  const int64_t pitch = (width * stored + 3) / 4 * 4;
  if (width <= 0 || height == 0 || (std::ssize(bytes) - start) / pitch < height) fail("the BMP file is truncated");
  Tensor picture(Type::U8, {height, width, channels});
  uint8_t* next = picture.mutable_values<uint8_t>().data();
  for (int64_t row = 0; row < height; ++row) {
    const char* pixel = &bytes[start + (signed_height < 0 ? row : height - 1 - row) * pitch];
    for (int64_t column = 0; column < width; ++column, pixel += stored) {
      for (int c = 0; c < channels; ++c)
        *next++ = c < 3 ? pixel[stored == 1 ? 0 : 2 - c] : stored == 4 ? pixel[3] : 255;
    }
  }
  return picture;
}

}  // namespace

std::optional<PictureFormat> picture_format(std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8\xff")) return PictureFormat::Jpeg;
  if (bytes.starts_with("\x89PNG\r\n\x1a\n")) return PictureFormat::Png;
  if (bytes.starts_with("GIF8")) return PictureFormat::Gif;
  if (bytes.starts_with("BM")) return PictureFormat::Bmp;
  return std::nullopt;
}

Tensor decode_picture(std::string_view bytes, const Decoding& decoding) {
  const std::optional<PictureFormat> format = picture_format(bytes);
  if (!format) fail("the bytes are not those of a JPEG, PNG, GIF or BMP file");
  if (format == PictureFormat::Jpeg) return decode_jpeg(bytes, decoding);
  if (format == PictureFormat::Png) return decode_png(bytes, decoding);
  if (format == PictureFormat::Bmp) return decode_bmp(bytes, decoding.channels);
  if (decoding.channels != 0 && decoding.channels != 3) fail("a GIF file cannot give {} channels", decoding.channels);
  return decode_gif(bytes);
}

}  // namespace tract::media
