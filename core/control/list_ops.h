#pragma once

#include "core/graph/graph.h"

namespace tract::ops {

/// With the inputs and outputs of each; those in brackets are optional.
/// An item shape is a vector in which -1 is unknown, or a scalar if the rank is.
enum class ListFn {
  Reserve,     // (item shape, length) → list
  Bounded,     // (item shape, most items or -1) → an empty list that takes no more pushes than that
  FromTensor,  // (x, [item shape]) → the list of its frames
  Split,       // (x, lengths, [item shape, a list as long that it replaces]) → the list of its parts along axis 0
  Set,         // (list, index, item) → list
  Scatter,     // (list, x, indices) → list, which grows as needed
  Push,        // (list, item) → list
  Pop,         // (list, item shape) → (list, item)
  Resize,      // (list, length) → list
  // These only read.
  Length,  // (list) → i32
  Get,     // (list, index, item shape) → item
  Gather,  // (list, indices, item shape) → those items, stacked
  Stack,   // (list, item shape) → all items, stacked
  Concat,  // (list, item shape, [lengths of unset items]) → (all items joined along axis 0, their i64 lengths)
};

/// What a list op refuses beyond bad indices, types and shapes.
struct ListChecks {
  /// Set, Scatter and Split refuse an item that is set already.
  bool writes_once = false;
  /// Scatter refuses an index past the end.
  bool keeps_length = false;
  /// Stack refuses a list of any other length.
  std::optional<int64_t> length;
};

/// An op on lists. It is never folded, since a list cannot be written as a constant.
class ListOp : public Op {
 public:
  /// `type` is that of the items, for an op that makes a blank list or gives items.
  explicit ListOp(ListFn fn, std::optional<Type> type = {}, bool grows = false, ListChecks checks = {})
      : fn(fn), type(type), grows(grows), checks(checks) {}
  std::string name() const override;
  Attributes attributes() const override;
  size_t output_count() const override { return fn == ListFn::Pop || fn == ListFn::Concat ? 2 : 1; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  bool has_eval() const override { return false; }
  std::unique_ptr<Kernel> prepare(const Preparation& preparation) const override;

  const ListFn fn;
  const std::optional<Type> type;
  /// Whether Set makes room for an index past the end.
  const bool grows;
  const ListChecks checks;
};

/// Whether a list that was declared with this item shape is known to take the item. Symbols are trusted to agree.
bool takes_item(const Fact& item_shape, const Fact& item);

/// Null unless the node is that op.
const ListOp* as_list_op(const Node& node, ListFn fn);

}  // namespace tract::ops
