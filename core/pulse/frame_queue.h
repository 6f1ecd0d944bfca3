#pragma once

#include <span>

#include "core/facts/fact.h"

namespace tract {

/// Frames that wait, first in, first out. It allocates only when it holds more than ever before.
class FrameQueue {
 public:
  /// For tensors like `like`, of any size along `axis`.
  FrameQueue(const Fact& like, int axis);

  int64_t size() const { return size_; }
  size_t frame_bytes() const { return size_t(rows_ * row_bytes_); }
  bool fits(const Tensor& frames) const;

  void push(const Tensor& frames) { push(frames, 0, frames.dim(axis_)); }
  void push(const Tensor& frames, int64_t begin, int64_t end);
  /// Whole frames, with time outermost.
  void push_bytes(std::span<const std::byte> bytes);

  /// Fills `frames` from the front, and with zeros if the queue runs out.
  void pop(Tensor& frames);
  /// All the frames. The tensor is valid until the next call.
  const Tensor& pop_all();
  /// All the frames, as a tensor that may be kept.
  Tensor copy() const;
  /// With time outermost.
  std::span<const std::byte> bytes() const { return {front(), size_t(size_) * frame_bytes()}; }
  void clear() { first_ = size_ = 0; }

 private:
  const std::byte* front() const { return store_.data() + first_ * frame_bytes(); }
  /// Gives the place of the new frames.
  std::byte* extend(int64_t count);
  void copy_front(Tensor& frames, int64_t count) const;
  Shape shape_for(int64_t count) const;

  Type type_;
  Shape shape_;
  int axis_;
  /// A frame is that many runs of bytes, one under each index of the axes before time.
  int64_t rows_, row_bytes_;
  Tensor store_;
  int64_t first_ = 0, size_ = 0;
  /// What `pop_all` gives, and the memory under it.
  Tensor none_, popped_, popped_store_;
};

}  // namespace tract
