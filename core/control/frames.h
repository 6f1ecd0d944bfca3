#pragma once

#include "core/facts/fact.h"

// A frame is what a tensor has at one index of its first axis. It lacks that axis.
namespace tract::ops {

Fact frame_of(const Fact& sequence);
Fact stacked(const Dim& length, const Fact& frame);

/// Frames `begin` to `begin + count`, still stacked, in a tensor of their own.
Tensor copy_frames(const Tensor& sequence, int64_t begin, int64_t count);
Tensor copy_frame(const Tensor& sequence, int64_t index);

/// What is known of the value of an integer scalar, such as an index or a length.
Dim scalar_of(const Fact& fact);

}  // namespace tract::ops
