#pragma once

#include "core/graph/op.h"
#include "core/media/picture.h"

// Picture files and colours.
namespace tract::ops {

/// What a decoder does with the frames of a GIF, and with a picture that has none.
enum class Frames {
  /// Always rank 3.
  First,
  /// Always rank 4.
  All,
  /// Rank 4 for a GIF only.
  AsStored,
};

/// (bytes). `type` is u8, u16, or f32 from 0 to 1.
OpPtr decode_picture(media::Decoding decoding, Frames frames);
/// (bytes, [top, left, rows, columns]).
OpPtr decode_jpeg_crop(media::Decoding decoding);
/// (bytes) -> [rows, columns, components].
OpPtr jpeg_shape(Type type);
/// (pictures [..., rows, columns, channels]): one file each.
OpPtr encode_png(int64_t compression);

enum class ColourChange {
  RgbToHsv,
  HsvToRgb,
  /// (rgb, turns).
  TurnHue,
  /// (rgb, factor).
  ScaleSaturation,
};
OpPtr change_colours(ColourChange change);

}  // namespace tract::ops
