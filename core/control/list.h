#pragma once

#include "core/control/frames.h"

namespace tract::ops {

/// A list of tensors as a value: a copy costs nothing, and a change takes logarithmic time and leaves the copies as
/// they were. An item that was never set reads as zeros.
class List : public Object {
 public:
  /// `item` has the items' type, and what is declared of their shape.
  List(Fact item, int64_t size);
  /// The frames of `stacked`, along its first axis.
  explicit List(const Tensor& stacked, std::optional<Dims> item_shape = {});

  /// An Error unless the tensor is a scalar that points to a list.
  static const List& in(const Tensor& handle);
  Tensor handle() const;

  int64_t size() const { return size_; }
  void resize(int64_t size);
  void set(int64_t index, const Tensor& item);
  bool is_set(int64_t index) const { return index < stacked_frames_ || find(index); }
  /// `expected` is what the reader knows of the item, which matters only if that was never set.
  Tensor get(int64_t index, const Fact& expected) const;
  /// The shape that items which were never set have.
  Shape blank_shape(const Fact& expected) const;
  const Fact& declared() const { return item_; }

  /// How long pushes may make the list; -1 for no limit.
  int64_t max_size = -1;

 private:
  struct Branches;
  using Link = std::shared_ptr<const void>;

  void require_index(int64_t index) const;
  const Tensor* find(int64_t index) const;
  static Link changed(const Link& node, int level, int64_t index, const Link& item, bool drops_later);

  Fact item_;
  int64_t size_ = 0;
  /// A trie of `levels_` levels, with the items that were set as its leaves.
  Link root_;
  int levels_ = 0;
  /// Holds the first `stacked_frames_` items, unless they were set since.
  Tensor stacked_;
  int64_t stacked_frames_ = 0;
  /// Of an item that was set.
  std::optional<Shape> seen_shape_;
};

// The fact of a list describes it as if stacked. While no item is set it is blank, and has just a length and no type.

Fact list_fact(const Dim& length, const Fact& item);
Fact blank_list_fact(const Dim& length);
bool is_blank_list(const Fact& list);
Dim list_length(const Fact& list);
/// What holds of every item.
Fact list_item(const Fact& list);
/// `either`, for values that may be lists.
Fact either_value(const Fact& a, const Fact& b);
/// `list`, or if that is blank, a list of its length with items like those of `other`.
Fact as_list_like(const Fact& list, const Fact& other);

}  // namespace tract::ops
