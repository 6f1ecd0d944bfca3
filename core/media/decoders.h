#pragma once

#include "core/media/picture.h"

// The parts of `decode_picture` and `decode_as_shown` that have files of their own.
namespace tract::media {

Tensor decode_bmp(std::string_view bytes, int wanted_channels);
Tensor decode_gif(std::string_view bytes);
Tensor decode_jpeg(std::string_view bytes, const Decoding& decoding);
Tensor decode_png(std::string_view bytes, const Decoding& decoding);

Shown show_bmp(std::string_view bytes);
Shown show_gif(std::string_view bytes);
Shown show_jpeg(std::string_view bytes);
Shown show_png(std::string_view bytes);

/// From the TIFF block that EXIF data are. If they are damaged, it is upright, as in picture viewers.
int exif_orientation(std::string_view tiff);

}  // namespace tract::media
