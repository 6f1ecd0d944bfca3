#pragma once

#include "core/tensor/tensor.h"
#include "tf/lite/file/container.h"

namespace tract::lite {

/// For each stored element of a sparse tensor, its row-major position in the dense one.
Ints sparse_places(const fb::SparsityParameters& sparsity, const Shape& shape);

/// Zeros, but for those elements at those positions.
Tensor scattered(const Tensor& elements, const Ints& places, Shape shape);

}  // namespace tract::lite
