#pragma once

#include "core/base/function_ref.h"
#include "tf/lite/ops/operator.h"

// What the recurrent operators share.
namespace tract::lite {

/// Runs a layer from the first frame to the last. It takes and gives [time, batch, features].
using SequenceLayer = FunctionRef<Outlet(Outlet frames)>;

/// For an input of [batch, features].
Outlet run_one_step(Operator& op, SequenceLayer layer);
Outlet run_sequence(Operator& op, Outlet x, bool time_major, SequenceLayer layer);

struct Bidirectional {
  bool time_major, merge_outputs;
  /// The slots of the auxiliary input, and of the first of the weights for it.
  size_t auxiliary_input, auxiliary_weights;
};
Outlets run_both_ways(Operator& op, const Bidirectional& form, SequenceLayer forward, SequenceLayer backward);

/// The state at that slot, as [batch, size].
Outlet state_matrix(Operator& op, size_t slot, int64_t size);
/// The rows of the matrix at that slot, or the elements of the vector.
int64_t stored_rows(const Operator& op, size_t slot);
/// x times the transpose of `weights`, which are [outputs, inputs].
Outlet project(Builder& b, Outlet x, Outlet weights);
/// The same as sums in i32, for 8-bit weights with no zero point.
Outlet integer_projection(Builder& b, Outlet x, const ops::Quantisation& of_x, Outlet weights);

}  // namespace tract::lite
