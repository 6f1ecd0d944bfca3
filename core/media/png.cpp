// libpng reports an error by longjmp, so nothing with a destructor may begin to live between setjmp and a call of it.
#include <png.h>

#include <array>

#include "core/base/error.h"
#include "core/base/function_ref.h"
#include "core/media/decoders.h"

namespace tract::media {
namespace {

class PngFile {
 public:
  explicit PngFile(bool writes) : writes_(writes) {
    const auto give_up = [](png_structp png, png_const_charp cause) {
      static_cast<PngFile*>(png_get_error_ptr(png))->cause_ = cause;
      png_longjmp(png, 1);
    };
    const auto ignore = [](png_structp, png_const_charp) {};
    png = (writes ? png_create_write_struct : png_create_read_struct)(PNG_LIBPNG_VER_STRING, this, give_up, ignore);
    info = png_create_info_struct(png);
    if (!info) throw std::bad_alloc();
  }
  PngFile(const PngFile&) = delete;
  ~PngFile() { writes_ ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr); }

  template <class Calls>
  void attempt(Calls calls) {
    if (setjmp(png_jmpbuf(png)) == 0) return calls();
    fail("the PNG file {}: {}", writes_ ? "cannot be made" : "is damaged", cause_);
  }

  png_structp png;
  png_infop info;

 private:
  bool writes_;
  std::string cause_;
};

void read_bytes(png_structp png, png_bytep to, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (rest.size() < count) png_error(png, "it is truncated");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(to), count));
}

void choose_conversions(png_structp png, png_infop info, const Decoding& decoding) {
  const int kind = png_get_color_type(png, info);
  const bool has_palette = kind == PNG_COLOR_TYPE_PALETTE, has_colour = kind & PNG_COLOR_MASK_COLOR;
  const bool has_clear_colour = png_get_valid(png, info, PNG_INFO_tRNS);
  const int own = has_palette ? 3 + has_clear_colour : png_get_channels(png, info);
  const int channels = decoding.channels ? decoding.channels : own;
  if (has_palette) png_set_palette_to_rgb(png);
  if (!has_colour) png_set_expand_gray_1_2_4_to_8(png);
  if (channels % 2 == 1) {
    png_set_strip_alpha(png);
  } else if (has_clear_colour) {
    png_set_tRNS_to_alpha(png);
  } else if (!(kind & PNG_COLOR_MASK_ALPHA)) {
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
  }
  if (channels < 3 && has_colour) png_set_rgb_to_gray(png, 1, 0.299, 0.587);
  if (channels >= 3 && !has_colour) png_set_gray_to_rgb(png);
  if (decoding.type == Type::U8) png_set_strip_16(png);
}

// In the file's own depth, unless `choose` asks for less.
Tensor read_pixels(PngFile& file, std::string_view bytes, FunctionRef<void()> choose) {
  int passes = 1;
  file.attempt([&] {
    png_set_read_fn(file.png, &bytes, read_bytes);
    // Notes change no pixel, and a few megabytes of compressed ones can take gigabytes.
    constexpr png_byte kNotes[] = "zTXt\0iTXt";
    png_set_keep_unknown_chunks(file.png, PNG_HANDLE_CHUNK_NEVER, kNotes, 2);
    png_read_info(file.png, file.info);
    choose();
    png_set_swap(file.png);
    passes = png_set_interlace_handling(file.png);
    png_read_update_info(file.png, file.info);
  });
  const Type type = png_get_bit_depth(file.png, file.info) == 16 ? Type::U16 : Type::U8;
  Tensor picture(type, {png_get_image_height(file.png, file.info), png_get_image_width(file.png, file.info),
                        png_get_channels(file.png, file.info)});
  const size_t pitch = picture.byte_size() / picture.dim(0);
  if (pitch != png_get_rowbytes(file.png, file.info)) fail("the PNG file has an unknown layout");
  file.attempt([&] {
    for (int64_t line = 0; line < passes * picture.dim(0); ++line) {
      png_read_row(file.png, reinterpret_cast<png_bytep>(picture.mutable_data()) + line % picture.dim(0) * pitch,
                   nullptr);
    }
  });
  return picture;
}

}  // namespace

Shown show_png(std::string_view bytes) {
  PngFile file(false);
  Shown shown{read_pixels(file, bytes, [&] { png_set_expand(file.png); })};
  png_uint_32 size = 0;
  if (png_bytep exif = nullptr; png_get_eXIf_1(file.png, file.info, &size, &exif))
    shown.orientation = exif_orientation({reinterpret_cast<const char*>(exif), size});
  return shown;
}

Tensor decode_png(std::string_view bytes, const Decoding& decoding) {
  PngFile file(false);
  Tensor picture = read_pixels(file, bytes, [&] { choose_conversions(file.png, file.info, decoding); });
  if (picture.type() == decoding.type) return picture;
  picture = picture.cast(Type::U16);
  for (uint16_t& value : picture.mutable_values<uint16_t>()) value *= 257;
  return picture;
}

std::string encode_png(const Tensor& picture, int compression) {
  if (picture.rank() != 3 || picture.size() == 0 || picture.dim(2) > 4 || picture.size() > INT32_MAX) {
    fail("a PNG file cannot hold a picture of shape {}", to_string(picture.shape()));
  }
  constexpr std::array kKinds = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                 PNG_COLOR_TYPE_RGBA};
  const auto* pixels = reinterpret_cast<png_const_bytep>(picture.data());
  const auto append = [](png_structp png, png_bytep from, size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(from), count);
  };
  std::string bytes;
  PngFile file(true);
  file.attempt([&] {
    png_set_write_fn(file.png, &bytes, append, [](png_structp) {});
    png_set_compression_level(file.png, compression);
    png_set_compression_mem_level(file.png, 9);
    png_set_IHDR(file.png, file.info, picture.dim(1), picture.dim(0), 8 * int(size_of(picture.type())),
                 kKinds[picture.dim(2) - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(file.png, file.info);
    png_set_swap(file.png);
    for (int64_t row = 0; row < picture.dim(0); ++row)
      png_write_row(file.png, pixels + row * (picture.byte_size() / picture.dim(0)));
    png_write_end(file.png, nullptr);
  });
  return bytes;
}

}  // namespace tract::media
