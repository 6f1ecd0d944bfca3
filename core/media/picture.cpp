#include "core/media/picture.h"

#include <gif_lib.h>

#include <algorithm>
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

int read_gif_bytes(GifFileType* gif, GifByteType* to, int count) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t copied = rest.copy(reinterpret_cast<char*>(to), count);
  rest.remove_prefix(copied);
  return int(copied);
}

void paint_frame(GifFileType& gif, int index, uint8_t* canvas) {
  const SavedImage& frame = gif.SavedImages[index];
  const GifImageDesc& area = frame.ImageDesc;
  const ColorMapObject* palette = area.ColorMap ? area.ColorMap : gif.SColorMap;
  GraphicsControlBlock control;
  DGifSavedExtensionToGCB(&gif, index, &control);
  for (int64_t row = 0; row < std::min(area.Height, gif.SHeight - area.Top); ++row) {
    for (int64_t column = 0; column < std::min(area.Width, gif.SWidth - area.Left); ++column) {
      const int entry = frame.RasterBits[row * area.Width + column];
      if (entry == control.TransparentColor) continue;
      if (!palette || entry >= palette->ColorCount) fail("the GIF file uses a colour that it does not have");
      const GifColorType colour = palette->Colors[entry];
      std::ranges::copy(std::initializer_list<uint8_t>{colour.Red, colour.Green, colour.Blue},
                        canvas + ((area.Top + row) * gif.SWidth + area.Left + column) * 3);
    }
  }
}

Tensor decode_gif(std::string_view bytes) {
  int error = 0;
  const auto close = [](GifFileType* file) { DGifCloseFile(file, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&bytes, read_gif_bytes, &error), close);
  if (!gif || DGifSlurp(gif.get()) != GIF_OK || gif->SWidth <= 0 || gif->SHeight <= 0) fail("the GIF file is damaged");
  Tensor frames = Tensor::zeros(Type::U8, {gif->ImageCount, gif->SHeight, gif->SWidth, 3});
  const int64_t size = int64_t{3} * gif->SHeight * gif->SWidth;
  for (int index = 0; index < gif->ImageCount; ++index) {
    if (index > 0) copy_elements(frames, index * size, frames, (index - 1) * size, size);
    paint_frame(*gif, index, &frames.mutable_values<uint8_t>()[index * size]);
  }
  return frames;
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
