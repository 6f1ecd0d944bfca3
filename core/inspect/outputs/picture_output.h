#pragma once

#include "core/tensor/tensor.h"

namespace tract {

/// An output as [rows, columns, channels], or no tensor if it is not one picture of up to 4 channels.
Tensor as_picture(const Tensor& tensor);

/// The values of black and white: the first of 0..1, -1..1 and 0..255 that nearly holds the picture, or else its own.
std::pair<double, double> likely_range(const Tensor& picture);

/// The bytes of a PNG file, for what `as_picture` gave. `range` holds the values of black and white.
std::string png_of(const Tensor& picture, std::pair<double, double> range);

}  // namespace tract
