#include "core/control/list_ops.h"

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/checked.h"
#include "core/base/text.h"
#include "core/control/list.h"
#include "core/graph/kernel.h"

namespace tract::ops {
namespace {

struct Signature {
  const char* name;
  size_t inputs;
  size_t optional_inputs = 0;
};
constexpr std::array<Signature, 14> kSignatures = {{
    // clang-format off
    {"Reserve", 2}, {"Bounded", 2}, {"FromTensor", 1, 1}, {"Split", 2, 2}, {"Set", 3}, {"Scatter", 3}, {"Push", 2},
    {"Pop", 2}, {"Resize", 2}, {"Length", 1}, {"Get", 3}, {"Gather", 3}, {"Stack", 2}, {"Concat", 2, 1},
    // clang-format on
}};

Fact declared_item(std::optional<Type> type, const Fact& item_shape) {
  Fact item(type, item_shape.rank() == 1 ? item_shape.dims() : std::nullopt);
  for (size_t axis = 0; item.shape && axis < item.shape->size(); ++axis) {
    if (!(*item.shape)[axis].is_at_least(0)) (*item.shape)[axis] = {};
  }
  return item;
}

bool may_agree(const Fact& a, const Fact& b) {
  return !a.shape || !b.shape || std::ranges::equal(*a.shape, *b.shape, std::not_fn(always_differ));
}

void require_declared_shape(const Fact& declared, const Fact& item) {
  if (!may_agree(declared, item))
    fail("its items are declared as {} and one is {}", to_string(*declared.shape), to_string(*item.shape));
}

// What the list tells of its items, or else what their reader says.
Fact read_item(Type type, const Fact& list, const Fact& item_shape) {
  Fact item = list_item(list);
  const Fact declared = declared_item(type, item_shape);
  item.type = type;
  if (!item.shape) return declared;
  for (int axis = 0; item.rank() == declared.rank() && axis < *item.rank(); ++axis) {
    if (!item.dim(axis).is_known()) (*item.shape)[axis] = declared.dim(axis);
  }
  return item;
}

Fact with_item(const Fact& list, const Dim& length, const Fact& item) {
  Fact common = is_blank_list(list) ? item : either(list_item(list), item);
  common.type = item.type;
  return list_fact(length, common);
}

Fact with_length(const Fact& list, const Dim& length) {
  return is_blank_list(list) ? blank_list_fact(length) : list_fact(length, list_item(list));
}

Dim scattered_length(const Dim& length, const Fact& indices) {
  const std::optional<Ints> all = indices.ints();
  if (!all) return {};
  return all->empty() ? length : max(length, checked_add(std::ranges::max(*all), 1));
}

Facts concat_facts(const Fact& list, Fact item, bool has_own_lengths) {
  if (item.rank() == 0) fail("it cannot join scalars");
  if (item.shape) (*item.shape)[0] = has_own_lengths ? Dim() : list_item(list).dim(0) * list_length(list);
  return {item, Fact(Type::I64, Dims{list_length(list)})};
}

Facts output_facts(const ListOp& op, Ports in) {
  const Fact& list = *in[0];
  const Dim length = list_length(list);
  const auto item = [&] { return read_item(op.type.value(), list, *in[kSignatures[size_t(op.fn)].inputs - 1]); };
  switch (op.fn) {
    case ListFn::Reserve: return {blank_list_fact(scalar_of(*in[1]))};
    case ListFn::Bounded: return {blank_list_fact(0)};
    case ListFn::FromTensor: return {list_fact(in[0]->dim(0), frame_of(*in[0]))};
    case ListFn::Split: {
      Fact part(in[0]->type, in[0]->shape);
      if (part.shape) (*part.shape)[0] = {};
      return {list_fact(in[1]->size(), part)};
    }
    case ListFn::Set: return {with_item(list, op.grows ? max(length, scalar_of(*in[1]) + 1) : length, *in[2])};
    case ListFn::Scatter: return {with_item(list, scattered_length(length, *in[2]), frame_of(*in[1]))};
    case ListFn::Push: return {with_item(list, length + 1, *in[1])};
    case ListFn::Pop: return {with_length(list, max(length - 1, 0)), item()};
    case ListFn::Resize: return {with_length(list, scalar_of(*in[1]))};
    case ListFn::Length: return {Fact(Type::I32, Dims{})};
    case ListFn::Get: return {item()};
    case ListFn::Gather: return {stacked(in[1]->size(), item())};
    case ListFn::Stack: return {stacked(length, item())};
    case ListFn::Concat: return concat_facts(list, item(), in.size() > 2 && in[2]->size() != 0);
  }
  return {};
}

int64_t index_in(const Tensor& tensor) {
  if (tensor.size() != 1) fail("it needs one number and gets {}", Fact::like(tensor).to_string());
  return tensor.ints()[0];
}

// The items must agree in shape, from axis `first_common` on.
Tensor joined(const Tensors& items, Shape shape, int first_common) {
  Tensor all(items[0].type(), std::move(shape));
  int64_t offset = 0;
  for (const Tensor& item : items) {
    if (item.rank() != items[0].rank() ||
        !std::equal(item.shape().begin() + first_common, item.shape().end(), items[0].shape().begin() + first_common)) {
      fail("its list holds items of the shapes {} and {}", to_string(items[0].shape()), to_string(item.shape()));
    }
    copy_elements(all, offset, item, 0, item.size());
    offset += item.size();
  }
  return all;
}

Tensor gather(const List& list, int64_t count, const Ints* indices, const Fact& expected) {
  const auto item = [&](int64_t i) { return list.get(indices ? (*indices)[i] : i, expected); };
  const Shape item_shape = count == 0 ? list.blank_shape(expected) : item(0).shape();
  require_declared_shape(expected, Fact({}, to_dims(item_shape)));
  Shape shape = item_shape;
  shape.insert(shape.begin(), count);
  Tensor all(*expected.type, std::move(shape));
  for (int64_t i = 0; i < count && all.size() > 0; ++i) {
    const Tensor next = item(i);
    if (next.shape() != item_shape) {
      fail("its list holds items of the shapes {} and {}", to_string(item_shape), to_string(next.shape()));
    }
    copy_elements(all, i * next.size(), next, 0, next.size());
  }
  return all;
}

// What the list and its reader declare of the items, and what the set ones have in common.
Fact joinable_item(const List& list, Fact expected) {
  require_declared_shape(expected, list.declared());
  Solver solver;
  solver.equals(Port(&expected), list.declared());
  std::optional<Fact> common;
  for (int64_t i = 0; i < list.size(); ++i) {
    if (!list.is_set(i)) continue;
    const Fact item = Fact::like(list.get(i, expected));
    common = common ? either(*common, item) : item;
  }
  if (common && may_agree(expected, *common)) solver.equals(Port(&expected), *common);
  return expected;
}

void concat(const List& list, Fact expected, const Ints& unset_lengths, Tensors& out) {
  std::optional<Fact> joinable;
  const auto item = [&](int64_t i) {
    if (list.is_set(i)) return list.get(i, expected);
    if (!joinable) joinable = joinable_item(list, expected);
    Fact blank = *joinable;
    if (blank.rank() > 0 && i < std::ssize(unset_lengths)) (*blank.shape)[0] = unset_lengths[i];
    if (!blank.is_fixed()) fail("its item {} is not set, and its shape is only known as {}", i, blank.to_string());
    return Tensor::zeros(*blank.type, *blank.fixed_shape());
  };
  out[1] = Tensor(Type::I64, {list.size()});
  Tensors items;
  int64_t total = 0;
  for (int64_t i = 0; i < list.size(); ++i) {
    if (items.emplace_back(item(i)).rank() == 0) fail("it cannot join scalars");
    total = checked_add(total, out[1].mutable_values<int64_t>()[i] = items.back().dim(0));
  }
  if (items.empty()) {
    if (!expected.shape) expected.shape = list.declared().shape;
    if (expected.rank() > 0 && !list.declared().dim(0).is_known()) (*expected.shape)[0] = 0;
    items.push_back(Tensor::zeros(*expected.type, list.blank_shape(expected)));
    if (items[0].rank() == 0) fail("it cannot join scalars");
    items[0] = copy_frames(items[0], 0, 0);
  }
  Shape shape = items[0].shape();
  shape[0] = total;
  out[0] = joined(items, std::move(shape), 1);
}

List split(const Tensor& x, const Ints& lengths, const std::optional<Dims>& item_shape) {
  List list(Fact(x.type(), item_shape), int64_t(lengths.size()));
  int64_t start = 0;
  for (int64_t i = 0; i < list.size(); start += lengths[i++]) {
    if (lengths[i] < 0 || lengths[i] > x.dim(0) - start) break;
    list.set(i, copy_frames(x, start, lengths[i]));
    if (i + 1 == list.size() && start + lengths[i] == x.dim(0)) return list;
  }
  if (lengths.empty() && x.dim(0) == 0) return list;
  fail("the lengths {} do not add up to the first dim of {}", to_string(lengths), Fact::like(x).to_string());
}

void require_length(const Dim& length, int64_t wanted) {
  if (always_differ(length, wanted))
    fail("it needs a list of {} and gets one of {}", counted(wanted, "item"), length.to_string());
}

void require_unset(const List& list, int64_t index) {
  if (index >= 0 && index < list.size() && list.is_set(index)) fail("item {} of its array is written twice", index);
}

void require_replaceable(const List& list, int64_t length, const ListChecks& checks) {
  require_length(list.size(), length);
  for (int64_t i = 0; checks.writes_once && i < length; ++i) require_unset(list, i);
}

List scatter(List list, const Tensor& x, const Ints& indices, const ListChecks& checks) {
  if (int64_t(indices.size()) != x.dim(0)) fail("it has {} indices for {}", indices.size(), counted(x.dim(0), "item"));
  // Even with no frames, `x` tells the shape of the items.
  if (indices.empty() && list.size() == 0) return List(x, list.declared().shape);
  for (size_t i = 0; i < indices.size(); ++i) {
    if (checks.writes_once) require_unset(list, indices[i]);
    if (!checks.keeps_length && indices[i] >= list.size()) list.resize(checked_add(indices[i], 1));
    list.set(indices[i], copy_frame(x, int64_t(i)));
  }
  return list;
}

List with_set(List list, int64_t index, const Tensor& item, bool grows) {
  if (grows && index >= list.size()) list.resize(checked_add(index, 1));
  list.set(index, item);
  return list;
}

List pushed(const List& list, const Tensor& item) {
  if (list.max_size != -1 && list.size() >= list.max_size)
    fail("its list is full, at {}", counted(list.max_size, "item"));
  return with_set(list, list.size(), item, true);
}

List from_frames(const Tensor& x, const std::optional<Dims>& item_shape) {
  if (item_shape) require_declared_shape(Fact({}, item_shape), frame_of(Fact::like(x)));
  return List(x, item_shape);
}

List resized(List list, int64_t size) {
  list.resize(size);
  return list;
}

class ListKernel : public Kernel {
 public:
  ListKernel(const ListOp& op, const Facts& out) : op_(op) {
    // An empty list cannot tell the shape of its items, but analysis may.
    if ((op.fn == ListFn::Stack || op.fn == ListFn::Gather) && frame_of(out[0]).is_fixed()) {
      const Shape shape = *frame_of(out[0]).fixed_shape();
      item_shape_ = Tensor::from_ints(Type::I64, {int64_t(shape.size())}, shape);
    }
  }

  void run(const Call& call) const override {
    if (!item_shape_) return op_.eval(call.in, call.out);
    if (List::in(call.in[0]).size() > 0)
      require_declared_shape(declared_item({}, Fact::constant(call.in.back())), Fact({}, to_dims(item_shape_.ints())));
    Tensors in = call.in;
    in.back() = item_shape_;
    op_.eval(in, call.out);
  }

 private:
  ListOp op_;
  Tensor item_shape_;
};

}  // namespace

std::string ListOp::name() const { return std::string("List") + kSignatures[size_t(fn)].name; }

Attributes ListOp::attributes() const {
  Attributes attributes;
  if (type) attributes.emplace_back("type", *type);
  if (grows) attributes.emplace_back("grows", true);
  attributes.emplace_back("writes_once", AttributeValue(checks.writes_once).hidden());
  attributes.emplace_back("keeps_length", AttributeValue(checks.keeps_length).hidden());
  if (checks.length) attributes.emplace_back("length", AttributeValue(*checks.length).hidden());
  return attributes;
}

void ListOp::rules(Solver& s, Ports in, Ports out) const {
  const Signature& signature = kSignatures[size_t(fn)];
  if (in.size() < signature.inputs || in.size() > signature.inputs + signature.optional_inputs) {
    fail("it has {} and takes {}", counted(int64_t(in.size()), "input"), signature.inputs);
  }
  if (fn == ListFn::FromTensor || fn == ListFn::Split || fn == ListFn::Scatter) {
    s.require_rank(in[fn == ListFn::Scatter], 1);
  }
  if (fn >= ListFn::Set) s.equals(in[0].type, Type::Variant);
  // Rewrites take these ops away, so what can be checked is checked here.
  if (fn == ListFn::FromTensor && in.size() > 1) require_declared_shape(declared_item({}, *in[1]), frame_of(*in[0]));
  if ((fn == ListFn::Stack || fn == ListFn::Gather) && list_length(*in[0]).is_at_least(1))
    require_declared_shape(declared_item({}, *in.back()), list_item(*in[0]));
  if (checks.length) require_length(list_length(*in[0]), *checks.length);
  const Facts facts = output_facts(*this, in);
  for (size_t i = 0; i < facts.size(); ++i) s.equals(out[i], facts[i]);
  if (fn == ListFn::Length) s.equals(out[0].value, Dims{list_length(*in[0])});
}

void ListOp::eval(const Tensors& in, Tensors& out) const {
  const auto list = [&]() -> const List& { return List::in(in[0]); };
  const size_t required = kSignatures[size_t(fn)].inputs;
  const auto expected = [&] { return declared_item(type, Fact::constant(in[required - 1])); };
  const auto optional_shape = [&] {
    return in.size() > required ? declared_item({}, Fact::constant(in[required])).shape : std::nullopt;
  };
  switch (fn) {
    case ListFn::Reserve: out[0] = List(declared_item(type, Fact::constant(in[0])), index_in(in[1])).handle(); break;
    case ListFn::Bounded: {
      List empty(declared_item(type, Fact::constant(in[0])), 0);
      empty.max_size = index_in(in[1]);
      out[0] = empty.handle();
      break;
    }
    case ListFn::FromTensor: out[0] = from_frames(in[0], optional_shape()).handle(); break;
    case ListFn::Split:
      if (in.size() > 3) require_replaceable(List::in(in[3]), in[1].size(), checks);
      out[0] = split(in[0], in[1].ints(), optional_shape()).handle();
      break;
    case ListFn::Set:
      if (checks.writes_once) require_unset(list(), index_in(in[1]));
      out[0] = with_set(list(), index_in(in[1]), in[2], grows).handle();
      break;
    case ListFn::Scatter: out[0] = scatter(list(), in[1], in[2].ints(), checks).handle(); break;
    case ListFn::Push: out[0] = pushed(list(), in[1]).handle(); break;
    case ListFn::Pop:
      out[1] = list().get(list().size() - 1, expected());
      out[0] = resized(list(), list().size() - 1).handle();
      break;
    case ListFn::Resize: out[0] = resized(list(), index_in(in[1])).handle(); break;
    case ListFn::Length: out[0] = Tensor::scalar(int32_t(list().size())); break;
    case ListFn::Get: out[0] = list().get(index_in(in[1]), expected()); break;
    case ListFn::Gather: {
      const Ints indices = in[1].ints();
      out[0] = gather(list(), int64_t(indices.size()), &indices, expected());
      break;
    }
    case ListFn::Stack:
      if (checks.length) require_length(list().size(), *checks.length);
      out[0] = gather(list(), list().size(), nullptr, expected());
      break;
    case ListFn::Concat: concat(list(), expected(), in.size() > 2 ? in[2].ints() : Ints(), out); break;
  }
}

std::unique_ptr<Kernel> ListOp::prepare(const Preparation& preparation) const {
  return std::make_unique<ListKernel>(*this, preparation.out);
}

bool takes_item(const Fact& item_shape, const Fact& item) {
  if (item_shape.rank() == 0) return true;
  const std::optional<Dims> sizes = item_shape.dims();
  if (item_shape.rank() != 1 || !sizes || !std::ranges::all_of(*sizes, &Dim::is_known)) return false;
  const Fact declared = declared_item({}, item_shape);
  const auto holds = [](const Dim& wanted, const Dim& dim) {
    return wanted.integer() ? wanted == dim : !always_differ(wanted, dim);
  };
  return item.shape && std::ranges::equal(*declared.shape, *item.shape, holds);
}

const ListOp* as_list_op(const Node& node, ListFn fn) {
  const auto* op = node.as<ListOp>();
  return op && op->fn == fn ? op : nullptr;
}

}  // namespace tract::ops
