#pragma once

#include "core/graph/op.h"

// Connectionist temporal classification. The inputs are (logits [time, batch, classes], lengths [batch]), and a
// decoded path is a sparse matrix of labels with a row for each example.
namespace tract::ops {

/// -> (the path of each step's best class, minus the sum of its logits). A negative `blank` counts from the end.
OpPtr ctc_greedy_decoder(bool merges_repeats, int64_t blank);
/// -> (indices..., labels..., shapes..., log probabilities [batch, paths]). The last class is the blank.
OpPtr ctc_beam_decoder(int64_t beam_width, size_t paths, bool merges_repeats);

struct CtcLossOptions {
  /// Whether equal neighbours among the labels count as one.
  bool collapses_labels = false;
  /// Whether equal neighbours in a path count as one.
  bool merges_repeats = true;
  /// Whether an example with more labels than steps has a loss of 0, or else is an error.
  bool ignores_long_labels = false;
};
/// (logits, label indices, labels, lengths) -> (loss [batch], its gradient by the logits). The last class is the blank.
OpPtr ctc_loss(CtcLossOptions options);

}  // namespace tract::ops
