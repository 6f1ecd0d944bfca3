#pragma once

// Optional, and needs xtensor: `view_of<T>(tensor)` and its siblings see a Tensor as an xtensor expression without a
// copy, and `tensor_of(expression)` makes a Tensor.

#include "core/tensor/xtensor.h"
#include "tract/tract.h"
