#pragma once

#include <random>

#include "core/model/inputs/input_ranges.h"

namespace tract {

/// Which of several draws of the inputs this is. A variation that does not suit an input leaves it as usual.
struct Variation {
  enum class Kind {
    /// Ids within what they index, masks of ones, pixels in 0..255 for u8, and otherwise floats in -1..1, integers
    /// in 0..1 and false.
    Usual,
    /// `InputUse::ranges[index]`.
    ModelRange,
    /// Pixels in 0..255, other floats large enough to saturate activations, and masks that hide something.
    Wide,
    /// For logarithms and roots.
    Positive,
  };
  Kind kind = Kind::Usual;
  size_t index = 0;
};

/// Within what the type holds.
DrawRange choose_range(const InputUse& use, Type type, const Shape& shape, Variation variation);

/// Uniform, as f64.
Tensor draw(const DrawRange& range, const Shape& shape, std::mt19937_64& random);

}  // namespace tract
