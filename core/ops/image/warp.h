#pragma once

#include "core/graph/op.h"

namespace tract::ops {

/// What lies outside a picture.
enum class WarpFill { Constant, Reflect, Wrap, Nearest };

/// (pictures [batch, rows, columns, channels], transforms [batch or 1, 8], size [2]), and perhaps the constant.
/// A transform is the first eight elements of the 3 by 3 matrix that takes an output's (x, y, 1) to the input's.
OpPtr warp_projectively(bool bilinear, WarpFill fill);

}  // namespace tract::ops
