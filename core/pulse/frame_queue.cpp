#include "core/pulse/frame_queue.h"

#include <algorithm>
#include <cstring>

#include "core/base/checked.h"
#include "core/base/error.h"

namespace tract {

FrameQueue::FrameQueue(const Fact& like, int axis) : type_(*like.type), axis_(axis), store_(Type::U8, {0}) {
  for (int i = 0; i < *like.rank(); ++i) shape_.push_back(i == axis ? 0 : *like.dim(i).integer());
  rows_ = volume(std::span(shape_).first(axis));
  row_bytes_ = volume(std::span(shape_).subspan(axis + 1)) * int64_t(size_of(type_));
  if (frame_bytes() == 0) fail("the frames of {} are empty, so it cannot stream", like.to_string());
  none_ = popped_ = Tensor(type_, shape_);
}

bool FrameQueue::fits(const Tensor& frames) const {
  if (!frames || frames.type() != type_ || frames.rank() != std::ssize(shape_)) return false;
  for (int axis = 0; axis < frames.rank(); ++axis) {
    if (axis != axis_ && frames.dim(axis) != shape_[axis]) return false;
  }
  return true;
}

std::byte* FrameQueue::extend(int64_t count) {
  const auto bytes = int64_t(frame_bytes());
  if (size_ == 0) first_ = 0;
  if (checked_mul(first_ + size_ + count, bytes) > store_.size()) {
    // Spare room for as many frames as are waiting means that they seldom have to move.
    const int64_t room = checked_mul(2 * size_ + count, bytes);
    Tensor larger = room > store_.size() ? Tensor(Type::U8, {room}) : Tensor();
    if (size_ > 0) std::memmove((larger ? larger : store_).mutable_data(), front(), size_ * bytes);
    if (larger) store_ = std::move(larger);
    first_ = 0;
  }
  size_ += count;
  return store_.mutable_data() + (first_ + size_ - count) * bytes;
}

void FrameQueue::push(const Tensor& frames, int64_t begin, int64_t end) {
  if (begin >= end) return;
  const std::byte* from = frames.data();
  if (rows_ == 1) return push_bytes({from + begin * row_bytes_, from + end * row_bytes_});
  std::byte* to = extend(end - begin);
  for (int64_t frame = begin; frame < end; ++frame) {
    for (int64_t row = 0; row < rows_; ++row, to += row_bytes_)
      std::memcpy(to, from + (row * frames.dim(axis_) + frame) * row_bytes_, row_bytes_);
  }
}

void FrameQueue::push_bytes(std::span<const std::byte> bytes) {
  std::ranges::copy(bytes, extend(int64_t(bytes.size() / frame_bytes())));
}

void FrameQueue::copy_front(Tensor& frames, int64_t count) const {
  const std::byte* from = front();
  const int64_t run = rows_ == 1 ? count : 1;
  for (int64_t frame = 0; frame < count; frame += run) {
    for (int64_t row = 0; row < rows_; ++row, from += row_bytes_)
      std::memcpy(frames.mutable_data() + (row * frames.dim(axis_) + frame) * row_bytes_, from, run * row_bytes_);
  }
}

void FrameQueue::pop(Tensor& frames) {
  const int64_t count = std::min(size_, frames.dim(axis_));
  if (count < frames.dim(axis_)) std::fill_n(frames.mutable_data(), frames.byte_size(), std::byte{});
  copy_front(frames, count);
  first_ += count;
  size_ -= count;
}

Shape FrameQueue::shape_for(int64_t count) const {
  Shape shape = shape_;
  shape[axis_] = count;
  return shape;
}

const Tensor& FrameQueue::pop_all() {
  if (size_ == 0) return none_;
  if (size_ != popped_.dim(axis_)) {
    if (std::ssize(bytes()) > popped_store_.size()) popped_store_ = Tensor(Type::U8, {std::ssize(bytes())});
    popped_ = Tensor::borrow(type_, shape_for(size_), popped_store_.data());
  }
  pop(popped_);
  return popped_;
}

Tensor FrameQueue::copy() const {
  Tensor frames(type_, shape_for(size_));
  copy_front(frames, size_);
  return frames;
}

}  // namespace tract
