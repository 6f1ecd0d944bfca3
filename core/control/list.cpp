#include "core/control/list.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/facts/solver.h"

namespace tract::ops {
namespace {

constexpr int kBitsPerLevel = 3;
constexpr int64_t kFanOut = 1 << kBitsPerLevel;

int64_t digit(int64_t index, int level) { return (index >> (kBitsPerLevel * (level - 1))) % kFanOut; }
int64_t capacity(int levels) { return int64_t{1} << (kBitsPerLevel * levels); }

bool fits(const Fact& declared, const Tensor& item) {
  const auto agree = [](const Dim& dim, int64_t size) { return dim.integer().value_or(size) == size; };
  return declared.type == item.type() && (!declared.shape || std::ranges::equal(*declared.shape, item.shape(), agree));
}

}  // namespace

struct List::Branches : std::array<Link, kFanOut> {};

List::List(Fact item, int64_t size) : item_(std::move(item)) { resize(size); }

List::List(const Tensor& stacked, std::optional<Dims> item_shape)
    : item_(stacked.type(), std::move(item_shape)),
      size_(stacked.dim(0)),
      stacked_(stacked.owned()),
      stacked_frames_(size_),
      seen_shape_(Shape(stacked.shape().begin() + 1, stacked.shape().end())) {}

const List& List::in(const Tensor& handle) {
  const bool is_handle = handle.type() == Type::Variant && handle.size() == 1;
  const auto* list = is_handle ? dynamic_cast<const List*>(handle.values<Handle>()[0].get()) : nullptr;
  if (!list) fail("it needs a list and gets {}", Fact::like(handle).to_string());
  return *list;
}

Tensor List::handle() const { return Tensor::scalar<Handle>(std::make_shared<const List>(*this)); }

void List::resize(int64_t size) {
  if (size < 0 || size > INT32_MAX) fail("a list cannot have {} items", size);
  if (size < size_ && size < capacity(levels_)) root_ = changed(root_, levels_, size, nullptr, true);
  stacked_frames_ = std::min(stacked_frames_, size);
  size_ = size;
}

void List::set(int64_t index, const Tensor& item) {
  require_index(index);
  if (!fits(item_, item)) fail("its list holds {} and gets {}", item_.to_string(), Fact::like(item).to_string());
  for (; index >= capacity(levels_); ++levels_) root_ = std::make_shared<const Branches>(Branches{{root_}});
  root_ = changed(root_, levels_, index, std::make_shared<const Tensor>(item.owned()), false);
  if (seen_shape_ != item.shape()) seen_shape_ = item.shape();
}

Tensor List::get(int64_t index, const Fact& expected) const {
  require_index(index);
  if (expected.type != item_.type)
    fail("it needs {} and its list holds {}", name_of(*expected.type), item_.to_string());
  if (const Tensor* item = find(index)) return *item;
  return index < stacked_frames_ ? copy_frame(stacked_, index) : Tensor::zeros(*item_.type, blank_shape(expected));
}

Shape List::blank_shape(const Fact& expected) const {
  Fact known = item_;
  Solver().equals(Port(&known), expected);
  if (known.is_fixed()) return *known.fixed_shape();
  if (!seen_shape_) fail("no item of its list is set, and their shape is only known as {}", known.to_string());
  return *seen_shape_;
}

void List::require_index(int64_t index) const {
  if (index < 0 || index >= size_) fail("index {} is out of range of a list of {}", index, counted(size_, "item"));
}

const Tensor* List::find(int64_t index) const {
  const void* node = index < capacity(levels_) ? root_.get() : nullptr;
  for (int level = levels_; node && level > 0; --level) {
    node = (*static_cast<const Branches*>(node))[digit(index, level)].get();
  }
  return static_cast<const Tensor*>(node);
}

// Copies the path to one leaf, and shares all else.
List::Link List::changed(const Link& node, int level, int64_t index, const Link& item, bool drops_later) {
  if (level == 0 || (!node && !item)) return item;
  auto copy = std::make_shared<Branches>(node ? *static_cast<const Branches*>(node.get()) : Branches{});
  const auto child = copy->begin() + digit(index, level);
  *child = changed(*child, level - 1, index, item, drops_later);
  if (drops_later) std::fill(child + 1, copy->end(), nullptr);
  return copy;
}

Fact list_fact(const Dim& length, const Fact& item) {
  Fact list(Type::Variant, Dims{});
  if (item.type) list.content = std::make_shared<const Fact>(stacked(length, item));
  return list;
}

Fact blank_list_fact(const Dim& length) {
  Fact list(Type::Variant, Dims{});
  list.content = std::make_shared<const Fact>(std::nullopt, Dims{length});
  return list;
}

bool is_blank_list(const Fact& list) { return list.content && !list.content->type; }

Dim list_length(const Fact& list) { return list.content ? list.content->dim(0) : Dim(); }

Fact list_item(const Fact& list) { return list.content && list.content->type ? frame_of(*list.content) : Fact(); }

Fact either_value(const Fact& a, const Fact& b) {
  if (a.type && b.type && a.type != b.type) {
    fail<Conflict>("one of its results is both {} and {}", a.to_string(), b.to_string());
  }
  Fact both = either(a, b);
  if (is_blank_list(both) && !(is_blank_list(a) && is_blank_list(b))) both.content = nullptr;
  both.type = a.type ? a.type : b.type;
  return both;
}

Fact as_list_like(const Fact& list, const Fact& other) {
  return is_blank_list(list) && !is_blank_list(other) ? list_fact(list_length(list), list_item(other)) : list;
}

}  // namespace tract::ops
