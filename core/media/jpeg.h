#pragma once

#include "core/media/picture.h"

namespace tract::media {

/// [rows, columns, components], from the header alone.
Shape jpeg_shape(std::string_view bytes);

struct Crop {
  int64_t top, left, rows, columns;
};
/// Decodes only the blocks that the crop needs, so its colours at the edges can differ from those of the whole picture.
Tensor decode_jpeg_crop(std::string_view bytes, const Decoding& decoding, const Crop& crop);

}  // namespace tract::media
