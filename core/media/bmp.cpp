#include <algorithm>
#include <cstdlib>

#include "core/media/bytes.h"
#include "core/media/decoders.h"

namespace tract::media {
namespace {

enum Coding : uint32_t { kPlain = 0, kRuns8 = 1, kRuns4 = 2, kMasks = 3, kMasksWithAlpha = 6 };

constexpr size_t kFileHeader = 14, kMasksOffset = 54;
// The sizes of the second header: OS/2's, which has short fields, and the first to hold a mask for alpha.
constexpr uint32_t kCoreHeader = 12, kHeaderWithAlpha = 56;

struct Bitmap {
  explicit Bitmap(std::string_view file) : file(file), header(number_at<uint32_t>(file, kFileHeader)) {
    const bool is_core = header == kCoreHeader;
    const int64_t signed_height = is_core ? number_at<uint16_t>(file, 20) : number_at<int32_t>(file, 22);
    width = is_core ? number_at<uint16_t>(file, 18) : number_at<int32_t>(file, 18);
    height = std::abs(signed_height);
    is_top_down = signed_height < 0;
    bits = number_at<uint16_t>(file, is_core ? 24 : 28);
    coding = is_core ? kPlain : number_at<uint32_t>(file, 30);
    start = number_at<uint32_t>(file, 10);
    if (width <= 0 || height == 0 || start > file.size()) fail("the BMP file is truncated");
  }

  int64_t pitch() const { return (width * bits + 31) / 32 * 4; }
  void require_all_rows() const {
    if (int64_t(file.size() - start) / pitch() < height) fail("the BMP file is truncated");
  }
  /// From a row of the picture to its place in the file, and back.
  int64_t flipped(int64_t row) const { return is_top_down ? row : height - 1 - row; }
  const uint8_t* line(int64_t row) const {
    return reinterpret_cast<const uint8_t*>(file.data()) + start + flipped(row) * pitch();
  }

  std::string_view file;
  uint32_t header, coding = kPlain;
  size_t start = 0;
  int64_t width = 0, height = 0;
  int bits = 0;
  bool is_top_down = false;
};

// Of numbers that are packed into bytes from the highest bit on.
uint8_t packed_at(const uint8_t* bytes, int64_t index, int bits) {
  return bytes[index * bits / 8] >> (8 - bits - index * bits % 8) & ((1 << bits) - 1);
}

Tensor packed_indices(const Bitmap& bmp) {
  bmp.require_all_rows();
  Tensor indices(Type::U8, {bmp.height, bmp.width});
  uint8_t* next = indices.mutable_values<uint8_t>().data();
  for (int64_t row = 0; row < bmp.height; ++row) {
    for (int64_t column = 0; column < bmp.width; ++column) *next++ = packed_at(bmp.line(row), column, bmp.bits);
  }
  return indices;
}

// Pairs of a count and a byte to repeat. After a count of 0, the byte ends a line or the picture, starts a jump, or
// counts pixels that follow as they are.
Tensor run_length_indices(const Bitmap& bmp) {
  constexpr uint8_t kEndOfLine = 0, kEndOfPicture = 1, kJump = 2;
  Tensor indices = Tensor::zeros(Type::U8, {bmp.height, bmp.width});
  const std::span<uint8_t> pixels = indices.mutable_values<uint8_t>();
  size_t at = bmp.start;
  const auto take = [&] { return number_at<uint8_t>(bmp.file, at++); };
  for (int64_t row = 0, column = 0; row < bmp.height;) {
    const auto paint = [&](uint8_t byte, int index) {
      if (column < bmp.width)
        pixels[bmp.flipped(row) * bmp.width + column] = packed_at(&byte, index % (8 / bmp.bits), bmp.bits);
      ++column;
    };
    const uint8_t count = take(), code = take();
    if (count > 0) {
      for (int i = 0; i < count; ++i) paint(code, i);
    } else if (code == kEndOfPicture) {
      break;
    } else if (code == kEndOfLine) {
      column = 0;
      ++row;
    } else if (code == kJump) {
      column += take();
      row += take();
    } else {
      for (int i = 0; i < code; ++i) paint(number_at<uint8_t>(bmp.file, at + i * bmp.bits / 8), i);
      at += size_t(code * bmp.bits + 15) / 16 * 2;
    }
  }
  return indices;
}

// A palette of greys gives one channel.
Tensor through_palette(const Bitmap& bmp, const Tensor& indices) {
  const size_t entry_size = bmp.header == kCoreHeader ? 3 : 4, first = std::min(kFileHeader + bmp.header, bmp.start);
  const size_t count = std::min<size_t>((bmp.start - first) / entry_size, 1 << bmp.bits);
  const auto colour = [&](size_t index, int channel) { return bmp.file[first + index * entry_size + 2 - channel]; };
  int channels = 1;
  for (size_t index = 0; index < count; ++index) {
    if (colour(index, 0) != colour(index, 1) || colour(index, 0) != colour(index, 2)) channels = 3;
  }
  Tensor picture(Type::U8, {bmp.height, bmp.width, channels});
  uint8_t* next = picture.mutable_values<uint8_t>().data();
  for (const uint8_t index : indices.values<uint8_t>()) {
    if (index >= count) fail("the BMP file uses a colour that it does not have");
    for (int c = 0; c < channels; ++c) *next++ = colour(index, c);
  }
  return picture;
}

// The fourth byte of a pixel without masks is officially unused, and so 0. Some programs keep alpha there.
bool uses_fourth_byte(const Bitmap& bmp) {
  for (int64_t pixel = 0; bmp.bits == 32 && pixel < bmp.width * bmp.height; ++pixel) {
    if (bmp.file[bmp.start + 4 * pixel + 3] != 0) return true;
  }
  return false;
}

// Red, green, blue and perhaps alpha.
std::vector<uint32_t> channel_masks(const Bitmap& bmp) {
  if (bmp.coding == kPlain && bmp.bits == 16) return {0x7c00, 0x3e0, 0x1f};
  if (bmp.coding == kPlain && uses_fourth_byte(bmp)) return {0xff0000, 0xff00, 0xff, 0xff000000};
  if (bmp.coding == kPlain) return {0xff0000, 0xff00, 0xff};
  std::vector<uint32_t> masks(bmp.coding == kMasksWithAlpha || bmp.header >= kHeaderWithAlpha ? 4 : 3);
  for (size_t c = 0; c < masks.size(); ++c) masks[c] = number_at<uint32_t>(bmp.file, kMasksOffset + 4 * c);
  if (masks.size() == 4 && masks[3] == 0) masks.pop_back();
  return masks;
}

Tensor through_masks(const Bitmap& bmp) {
  bmp.require_all_rows();
  const std::vector<uint32_t> masks = channel_masks(bmp);
  Tensor picture(Type::U8, {bmp.height, bmp.width, std::ssize(masks)});
  uint8_t* next = picture.mutable_values<uint8_t>().data();
  for (int64_t row = 0; row < bmp.height; ++row) {
    for (int64_t column = 0; column < bmp.width; ++column) {
      uint32_t pixel = 0;
      std::memcpy(&pixel, bmp.line(row) + column * bmp.bits / 8, bmp.bits / 8);
      for (const uint64_t mask : masks) *next++ = mask ? ((pixel & mask) * 255 + mask / 2) / mask : 0;
    }
  }
  return picture;
}

}  // namespace

Shown show_bmp(std::string_view bytes) {
  const Bitmap bmp(bytes);
  if (bmp.coding == kPlain && (bmp.bits == 1 || bmp.bits == 2 || bmp.bits == 4 || bmp.bits == 8))
    return {through_palette(bmp, packed_indices(bmp))};
  if ((bmp.coding == kRuns8 && bmp.bits == 8) || (bmp.coding == kRuns4 && bmp.bits == 4))
    return {through_palette(bmp, run_length_indices(bmp))};
  const bool is_direct = bmp.coding == kPlain || bmp.coding == kMasks || bmp.coding == kMasksWithAlpha;
  if (is_direct && (bmp.bits == 16 || bmp.bits == 24 || bmp.bits == 32)) return {through_masks(bmp)};
  fail_with_hint(fmt::format("the BMP file has the compression {} with {} bits a pixel", bmp.coding, bmp.bits),
                 "save it as a PNG");
}

// TensorFlow looks at no palette and no masks.
Tensor decode_bmp(std::string_view bytes, int wanted_channels) {
  const Bitmap bmp(bytes);
  const int stored = bmp.bits / 8, channels = wanted_channels ? wanted_channels : stored;
  if (bmp.header == kCoreHeader) fail("the BMP file has the header of OS/2, which TensorFlow does not read");
  if ((bmp.bits != 8 && bmp.bits != 24 && bmp.bits != 32) || (bmp.coding != kPlain && bmp.coding != kMasks))
    fail("the BMP file is compressed, or has {} bits a pixel in place of 8, 24 or 32", bmp.bits);
  if (channels == 2 || (channels == 1 && stored > 1))
    fail("a BMP file of {} bits cannot give {} channels", bmp.bits, channels);
  bmp.require_all_rows();
  Tensor picture(Type::U8, {bmp.height, bmp.width, channels});
  uint8_t* next = picture.mutable_values<uint8_t>().data();
  for (int64_t row = 0; row < bmp.height; ++row) {
    const uint8_t* pixel = bmp.line(row);
    for (int64_t column = 0; column < bmp.width; ++column, pixel += stored) {
      for (int c = 0; c < channels; ++c)
        *next++ = c < 3 ? pixel[stored == 1 ? 0 : 2 - c] : stored == 4 ? pixel[3] : 255;
    }
  }
  return picture;
}

}  // namespace tract::media
