#pragma once

#include "core/graph/op.h"

// Arithmetic on lists, item by item, as the gradients of loops do it. An item that was never set counts as zeros.
namespace tract::ops {

/// (list).
OpPtr list_zeros_like();
/// (list, list), which are equally long.
OpPtr list_sum();
/// (list): what was declared of its items' shape, with -1 for an unknown dim, or a scalar -1 for an unknown rank.
OpPtr list_item_shape(Type type);

}  // namespace tract::ops
