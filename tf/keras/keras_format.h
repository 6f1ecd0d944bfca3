#pragma once

#include "core/model/format.h"

namespace tract::keras {

/// The .h5 and .keras files of Keras 1, 2 and 3.
const Format& keras_format();

}  // namespace tract::keras
