#include "core/control/frames.h"

namespace tract::ops {

Fact frame_of(const Fact& sequence) {
  if (sequence.rank().value_or(0) == 0) return {sequence.type, std::nullopt};
  return {sequence.type, Dims(sequence.shape->begin() + 1, sequence.shape->end())};
}

Fact stacked(const Dim& length, const Fact& frame) {
  Fact sequence(frame.type, frame.shape);
  if (sequence.shape) sequence.shape->insert(sequence.shape->begin(), length);
  return sequence;
}

Tensor copy_frames(const Tensor& sequence, int64_t begin, int64_t count) {
  Shape shape = sequence.shape();
  shape[0] = count;
  const int64_t frame = volume(std::span(shape).subspan(1));
  Tensor frames(sequence.type(), std::move(shape));
  copy_elements(frames, 0, sequence, begin * frame, frames.size());
  return frames;
}

Tensor copy_frame(const Tensor& sequence, int64_t index) {
  return copy_frames(sequence, index, 1).reshaped({sequence.shape().begin() + 1, sequence.shape().end()});
}

Dim scalar_of(const Fact& fact) { return fact.rank() == 0 && fact.type && fact.dims() ? fact.dims()->at(0) : Dim(); }

}  // namespace tract::ops
