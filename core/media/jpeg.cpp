// libjpeg reports an error by longjmp, so nothing with a destructor may begin to live between setjmp and a call of it.
#include "core/media/jpeg.h"

#include <algorithm>
#include <csetjmp>
#include <cstdio>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/media/decoders.h"

namespace tract::media {
namespace {

// Each scan of a progressive file passes over the whole picture, and real files have about ten.
constexpr int kMaxScans = 500;

class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = give_up;
    errors_.emit_message = [](j_common_ptr common, int /*level*/) {
      if (common->err->msg_code == JWRN_JPEG_EOF) give_up(common);
    };
    progress_.progress_monitor = [](j_common_ptr common) {
      if (static_cast<JpegReader*>(common->client_data)->info.input_scan_number > kMaxScans)
        ERREXIT(common, JERR_BAD_PROGRESSION);
    };
    attempt([&] {
      jpeg_create_decompress(&info);
      info.progress = &progress_;
      jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&info, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&info, TRUE);
    });
  }
  JpegReader(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&info); }

  template <class Calls>
  void attempt(Calls calls) {
    if (setjmp(escape_) == 0) return calls();
    char cause[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info), cause);
    jpeg_destroy_decompress(&info);
    fail("the JPEG file is damaged: {}", cause);
  }

  jpeg_decompress_struct info{};

 private:
  static void give_up(j_common_ptr common) { std::longjmp(static_cast<JpegReader*>(common->client_data)->escape_, 1); }

  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf escape_{};
};

// Adobe's programs store the inks inverted.
Tensor rgb_of_inks(const Tensor& inks, bool is_inverted) {
  Tensor picture(Type::U8, {inks.dim(0), inks.dim(1), 3});
  const auto light = [&, all = inks.values<uint8_t>()](int64_t at) { return is_inverted ? all[at] : 255 - all[at]; };
  const auto rgb = picture.mutable_values<uint8_t>();
  for (int64_t i = 0; i < picture.size(); ++i) rgb[i] = uint8_t(light(i / 3 * 4 + i % 3) * light(i / 3 * 4 + 3) / 255);
  return picture;
}

Tensor read_jpeg(std::string_view bytes, const Decoding& decoding, const Crop* wanted) {
  JpegReader reader(bytes);
  jpeg_decompress_struct& info = reader.info;
  const int channels = decoding.channels ? decoding.channels : std::min(info.num_components, 3);
  if (channels != 1 && channels != 3) fail("a JPEG file cannot give {} channels", channels);
  const bool has_inks = channels == 3 && (info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK);
  info.out_color_space = has_inks ? JCS_CMYK : channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  info.do_fancy_upsampling = decoding.smooth_chroma ? TRUE : FALSE;
  info.dct_method = decoding.accurate_transform ? JDCT_ISLOW : JDCT_IFAST;
  info.scale_denom = decoding.shrink;
  reader.attempt([&] { jpeg_calc_output_dimensions(&info); });
  // Between scans, libjpeg keeps the coefficients of the whole picture.
  const size_t coefficients = size_t{info.image_width} * info.image_height * info.num_components;
  const MemoryClaim claim(jpeg_has_multiple_scans(&info) ? coefficients * sizeof(JCOEF) : 0, "decoding the JPEG file");
  const int64_t rows = info.output_height, columns = info.output_width, depth = has_inks ? 4 : channels;
  const Crop crop = wanted ? *wanted : Crop{0, 0, rows, columns};
  if (std::min(crop.top, crop.left) < 0 || std::min(crop.rows, crop.columns) < 1 || crop.rows > rows - crop.top ||
      crop.columns > columns - crop.left) {
    fail("the crop {} does not lie within the picture, which is {} by {}",
         to_string(Ints{crop.top, crop.left, crop.rows, crop.columns}), rows, columns);
  }
  Tensor picture(Type::U8, {crop.rows, crop.columns, depth});
  std::vector<JSAMPLE> line(columns * depth);
  uint8_t* const pixels = picture.mutable_values<uint8_t>().data();
  reader.attempt([&] {
    jpeg_start_decompress(&info);
    auto first = JDIMENSION(crop.left), count = JDIMENSION(crop.columns);
    if (wanted) {
      jpeg_crop_scanline(&info, &first, &count);  // widens the crop to whole blocks
      jpeg_skip_scanlines(&info, JDIMENSION(crop.top));
    }
    for (int64_t y = 0; y < crop.rows; ++y) {
      JSAMPROW row = line.data();
      jpeg_read_scanlines(&info, &row, 1);
      std::copy_n(row + (crop.left - first) * depth, crop.columns * depth, pixels + y * crop.columns * depth);
    }
  });
  return has_inks ? rgb_of_inks(picture, info.saw_Adobe_marker) : picture;
}

}  // namespace

Shape jpeg_shape(std::string_view bytes) {
  const JpegReader reader(bytes);
  return {reader.info.image_height, reader.info.image_width, reader.info.num_components};
}

Tensor decode_jpeg(std::string_view bytes, const Decoding& decoding) { return read_jpeg(bytes, decoding, nullptr); }

Tensor decode_jpeg_crop(std::string_view bytes, const Decoding& decoding, const Crop& crop) {
  return read_jpeg(bytes, decoding, &crop);
}

Shown show_jpeg(std::string_view bytes) {
  constexpr std::string_view kExif("Exif\0\0", 6);
  Shown shown{decode_jpeg(bytes, {})};
  const JpegReader reader(bytes);
  for (const jpeg_marker_struct* marker = reader.info.marker_list; marker; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!block.starts_with(kExif)) continue;
    shown.orientation = exif_orientation(block.substr(kExif.size()));
    break;
  }
  return shown;
}

}  // namespace tract::media
