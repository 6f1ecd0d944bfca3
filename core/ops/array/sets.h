#pragma once

#include "core/graph/op.h"

// Ops on the integers or strings that lie along the last axis of a dense or a sparse tensor. See sparse.h.
namespace tract::ops {

enum class SetFn { AMinusB, BMinusA, Intersection, Union };
/// (a, b) -> a sparse tensor of sorted sets. The last `sparse_operands` are sparse. If `ordered`, their indices must
/// ascend.
OpPtr set_operation(SetFn fn, int sparse_operands, bool ordered);
/// (a), which is sparse -> how many distinct values each set has.
OpPtr set_size(bool ordered);

/// (guess, truth), both sparse -> the Levenshtein distance of each pair of sequences, perhaps over the truth's length.
OpPtr edit_distance(bool normalises);

}  // namespace tract::ops
