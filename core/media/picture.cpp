#include "core/media/picture.h"

#include "core/media/bytes.h"
#include "core/media/decoders.h"

namespace tract::media {
namespace {

// The tag 0x112 in the first directory of a TIFF block.
int orientation_in(std::string_view tiff) {
  const bool is_big_endian = tiff.starts_with("MM");
  const auto short_at = [&](size_t at) -> size_t {
    const auto value = number_at<uint16_t>(tiff, at);
    return is_big_endian ? __builtin_bswap16(value) : value;
  };
  const size_t directory = short_at(is_big_endian ? 6 : 4);
  for (size_t i = 0, entry = directory + 2; i < short_at(directory); ++i, entry += 12) {
    if (short_at(entry) == 0x112) return int(short_at(entry + 8));
  }
  return 1;
}

PictureFormat known_format(std::string_view bytes) {
  const std::optional<PictureFormat> format = picture_format(bytes);
  if (!format) fail("the bytes are not those of a JPEG, PNG, GIF or BMP file");
  return *format;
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
  const PictureFormat format = known_format(bytes);
  if (format == PictureFormat::Jpeg) return decode_jpeg(bytes, decoding);
  if (format == PictureFormat::Png) return decode_png(bytes, decoding);
  if (format == PictureFormat::Bmp) return decode_bmp(bytes, decoding.channels);
  if (decoding.channels != 0 && decoding.channels != 3) fail("a GIF file cannot give {} channels", decoding.channels);
  return decode_gif(bytes);
}

Shown decode_as_shown(std::string_view bytes) {
  const PictureFormat format = known_format(bytes);
  if (format == PictureFormat::Jpeg) return show_jpeg(bytes);
  if (format == PictureFormat::Png) return show_png(bytes);
  return format == PictureFormat::Bmp ? show_bmp(bytes) : show_gif(bytes);
}

int exif_orientation(std::string_view tiff) {
  try {
    const int orientation = orientation_in(tiff);
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
  } catch (const Error&) {
    return 1;
  }
}

}  // namespace tract::media
