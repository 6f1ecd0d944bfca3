#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/tensor/tensor.h"

namespace tract {

/// The integers of a quantised tensor stand for (integer - zero_point) * scale.
struct RealScale {
  Type type = Type::I8;
  float scale = 1;
  int64_t zero_point = 0;
};

/// What a file says of a tensor, beyond its type and shape.
struct TensorMetadata {
  /// Set for a tensor that is quantised as a whole.
  std::optional<RealScale> real_scale;
  /// For an input that takes a picture: the real values of black and white.
  std::optional<std::pair<double, double>> pixel_range;
  /// For an output of scores or classes: the name of the file of labels that the model carries, and its reader.
  std::string labels_name;
  std::function<std::string()> read_labels;
};

}  // namespace tract
