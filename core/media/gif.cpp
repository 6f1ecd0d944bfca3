#include <gif_lib.h>

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/media/decoders.h"

namespace tract::media {
namespace {

void require(bool is_sound) {
  if (!is_sound) fail("the GIF file is damaged");
}

int read_gif_bytes(GifFileType* gif, GifByteType* to, int count) {
  auto& rest = *static_cast<std::string_view*>(gif->UserData);
  const size_t copied = rest.copy(reinterpret_cast<char*>(to), count);
  rest.remove_prefix(copied);
  return int(copied);
}

void paint_frame(GifFileType& gif, int index, uint8_t* canvas, int channels) {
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
      const std::array<uint8_t, 4> opaque = {colour.Red, colour.Green, colour.Blue, 255};
      std::copy_n(opaque.begin(), channels, canvas + ((area.Top + row) * gif.SWidth + area.Left + column) * channels);
    }
  }
}

// Reading takes bytes from the front of `rest`.
auto open_gif(std::string_view& rest) {
  int error = 0;
  const auto close = [](GifFileType* file) { DGifCloseFile(file, nullptr); };
  std::unique_ptr<GifFileType, decltype(close)> gif(DGifOpen(&rest, read_gif_bytes, &error), close);
  require(gif && gif->SWidth > 0 && gif->SHeight > 0);
  return gif;
}

struct Contents {
  int64_t frames = 0;
  /// Of all the frames, which may be larger than the picture that shows them.
  size_t pixels = 0;
};

// Decompresses nothing.
Contents survey(std::string_view bytes) {
  const auto gif = open_gif(bytes);
  Contents contents;
  for (GifRecordType record = UNDEFINED_RECORD_TYPE; record != TERMINATE_RECORD_TYPE;) {
    require(DGifGetRecordType(gif.get(), &record));
    GifByteType* block = nullptr;
    int code = 0;
    if (record == IMAGE_DESC_RECORD_TYPE) {
      require(DGifGetImageDesc(gif.get()) && DGifGetCode(gif.get(), &code, &block));
      while (block) require(DGifGetCodeNext(gif.get(), &block));
      ++contents.frames;
      contents.pixels += size_t(gif->Image.Width) * gif->Image.Height;
    } else if (record == EXTENSION_RECORD_TYPE) {
      require(DGifGetExtension(gif.get(), &code, &block));
      while (block) require(DGifGetExtensionNext(gif.get(), &block));
    }
  }
  return contents;
}

}  // namespace

Tensor decode_gif(std::string_view bytes) {
  const Contents contents = survey(bytes);
  const MemoryClaim claim(contents.pixels, "decoding the GIF file");
  const auto gif = open_gif(bytes);
  Tensor frames = Tensor::zeros(Type::U8, {contents.frames, gif->SHeight, gif->SWidth, 3});
  require(DGifSlurp(gif.get()) && gif->ImageCount == contents.frames);
  const int64_t size = int64_t{3} * gif->SHeight * gif->SWidth;
  for (int index = 0; index < gif->ImageCount; ++index) {
    if (index > 0) copy_elements(frames, index * size, frames, (index - 1) * size, size);
    paint_frame(*gif, index, &frames.mutable_values<uint8_t>()[index * size], 3);
  }
  return frames;
}

Shown show_gif(std::string_view bytes) {
  const Contents contents = survey(bytes);
  if (contents.frames == 0) fail("the GIF file has no frames");
  const MemoryClaim claim(contents.pixels, "decoding the GIF file");
  const auto gif = open_gif(bytes);
  Tensor picture = Tensor::zeros(Type::U8, {gif->SHeight, gif->SWidth, 4});
  require(DGifSlurp(gif.get()) && gif->ImageCount == contents.frames);
  paint_frame(*gif, 0, picture.mutable_values<uint8_t>().data(), 4);
  return {.picture = picture, .is_animated = contents.frames > 1};
}

}  // namespace tract::media
