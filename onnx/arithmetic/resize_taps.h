#pragma once

#include "core/graph/op.h"

namespace tract::onnx {

/// The attributes of a Resize.
struct Resampling {
  enum class Method { Nearest, Linear, Cubic };
  enum class Grid { HalfPixel, HalfPixelSymmetric, PytorchHalfPixel, AlignCorners, Asymmetric, TfHalfPixel, Crop };
  enum class Rounding { HalfDown, HalfUp, Down, Up };

  Method method = Method::Nearest;
  Grid grid = Grid::Asymmetric;
  Rounding rounding = Rounding::Down;
  float cubic_coefficient = -0.75F;
  bool excludes_outside = false;
  bool antialiases = false;
};

/// Where the samples of one resized axis come from. It depends on sizes alone, so it folds to constants.
/// (old size, new size, f32 scale, f32 start and end of the crop) → (sources [new size, taps], their f32 weights,
/// whether each sample lies within the axis).
OpPtr resize_taps(const Resampling& how);

}  // namespace tract::onnx
