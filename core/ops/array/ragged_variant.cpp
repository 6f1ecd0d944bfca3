#include "core/ops/array/ragged_variant.h"

#include <algorithm>

#include "core/base/checked.h"
#include "core/ops/array/ragged.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

struct PackedRagged : Object {
  int64_t row_count() const { return splits.empty() ? values.dim(0) : std::ssize(splits[0]) - 1; }

  std::vector<Ints> splits;
  Tensor values;
};

PackedRagged packed_row(const PackedRagged& whole, int64_t row) {
  PackedRagged part;
  int64_t begin = row, end = row + 1;
  for (const Ints& splits : whole.splits) {
    if (&splits != whole.splits.data()) {
      for (int64_t& split : part.splits.emplace_back(splits.begin() + begin, splits.begin() + end + 1))
        split -= splits[begin];
    }
    begin = splits[begin];
    end = splits[end];
  }
  Shape shape = whole.values.shape();
  shape[0] = end - begin;
  if (whole.splits.empty()) shape.erase(shape.begin());
  part.values = Tensor(whole.values.type(), shape);
  copy_elements(part.values, 0, whole.values, begin * row_width(whole.values), part.values.size());
  return part;
}

void pack_rows(bool by_rows, const Tensors& in, Tensor& packed) {
  PackedRagged whole;
  whole.values = in.back().owned();
  for (size_t i = 0; i + 1 < in.size(); ++i)
    whole.splits.push_back(checked_splits(in[i], in[i + 1].dim(0) - (i + 2 < in.size())));
  for (int64_t row = 0; row < packed.size(); ++row)
    packed.mutable_values<Handle>()[row] = std::make_shared<PackedRagged>(by_rows ? packed_row(whole, row) : whole);
}

std::vector<const PackedRagged*> items_of(const Tensor& packed, int64_t splits, Type type) {
  std::vector<const PackedRagged*> items;
  for (const Handle& handle : packed.values<Handle>()) {
    const auto* item = items.emplace_back(dynamic_cast<const PackedRagged*>(handle.get()));
    if (!item) fail("element {} of its input is not a ragged tensor", items.size() - 1);
    if (std::ssize(item->splits) != splits || item->values.type() != type) {
      fail("it needs {} with {} ragged axes, and gets {} with {}", name_of(type), splits, name_of(item->values.type()),
           item->splits.size());
    }
  }
  return items;
}

void stack_ragged(int64_t item_splits, Type value_type, Type split_type, const Tensor& packed, Tensors& out) {
  const int64_t result_splits = std::ssize(out) - 1;
  if (item_splits == -1) item_splits = result_splits == 0 ? 0 : result_splits - packed.rank();
  const bool is_dense = result_splits == 0 && item_splits == 0;
  if (item_splits < 0 || (!is_dense && item_splits + packed.rank() != result_splits))
    fail("a tensor of rank {} cannot give {} ragged axes", packed.rank(), result_splits);
  const std::vector<const PackedRagged*> items = items_of(packed, item_splits, value_type);
  Tensors values;
  for (const PackedRagged* item : items) {
    Shape shape = item->values.shape();
    if (is_dense && packed.rank() > 0) shape.insert(shape.begin(), 1);
    if (shape.empty() && packed.rank() > 0) fail("it cannot make ragged rows of scalars");
    values.push_back(item->values.reshaped(shape));
  }
  out.back() = values.empty() ? Tensor(value_type, {0}) : packed.rank() == 0 ? values[0] : concatenated(values);
  if (is_dense) return;

  size_t port = 0;
  for (int axis = 1; axis < packed.rank(); ++axis)
    out[port++] = vector_of(split_type, even_splits(packed.shape(), axis));
  if (packed.rank() > 0) {
    Ints splits = {0};
    for (const PackedRagged* item : items) splits.push_back(checked_add(splits.back(), item->row_count()));
    out[port++] = vector_of(split_type, splits);
  }
  for (int64_t axis = 0; axis < item_splits; ++axis) {
    Ints splits = {0};
    for (const PackedRagged* item : items) {
      const int64_t start = splits.back();
      for (const int64_t split : std::span(item->splits[axis]).subspan(1)) splits.push_back(checked_add(start, split));
    }
    out[port++] = vector_of(split_type, splits);
  }
}

}  // namespace

OpPtr pack_ragged(bool by_rows) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    for (size_t i = 0; i + 1 < in.size(); ++i) expect_integers(s, in[i], 1);
    s.require_rank(in.back(), by_rows || in.size() > 1);
    s.equals(out[0].type, Type::Variant);
    s.equals(out[0].shape, by_rows ? Dims{in[0]->dim(0) - (in.size() > 1)} : Dims{});
    // With no rows, `eval` is not called.
    const std::optional<Ints> splits = in.size() > 1 && out[0]->size() == 0 ? in[0]->ints() : std::nullopt;
    if (splits && (splits->at(0) != 0 || always_differ(in[1]->dim(0), int64_t(in.size() > 2))))
      fail("its row splits {} leave out some of its values, or do not begin at 0", to_string(*splits));
  };
  return define({.name = "RaggedTensorToVariant",
                 .attributes = {{"batched_input", by_rows}},
                 .rules_check_values = true,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { pack_rows(by_rows, in, out[0]); }});
}

OpPtr unpack_ragged(int64_t item_splits, size_t result_splits, Type value_type, Type split_type) {
  if (item_splits < -1 || item_splits > int64_t(result_splits))
    fail("its items cannot have {} ragged axes", item_splits);
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::Variant);
    for (size_t i = 0; i < result_splits; ++i) expect(s, out[i], split_type, {i == 0 ? in[0]->dim(0) + 1 : Dim()});
    s.equals(out.back().type, value_type);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    stack_ragged(item_splits, value_type, split_type, in[0], out);
  };
  return define({.name = "RaggedTensorFromVariant",
                 .attributes = {{"input_ragged_rank", item_splits},
                                {"output_ragged_rank", result_splits},
                                {"type", value_type},
                                {"split_type", split_type}},
                 .outputs = result_splits + 1,
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
