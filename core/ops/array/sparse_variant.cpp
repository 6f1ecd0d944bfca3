#include "core/ops/array/sparse_variant.h"

#include <algorithm>

#include "core/ops/array/rows.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

// Each of the three elements points to all the parts.
struct PackedSparse : Object {
  PackedSparse(const Tensor& indices, const Tensor& values, Shape shape)
      : indices(indices.owned()), values(values.owned()), shape(std::move(shape)) {}

  Tensor indices, values;
  Shape shape;
};

void pack_whole(const Tensors& in, Tensors& out) {
  std::ranges::fill(out[0].mutable_values<Handle>(), std::make_shared<PackedSparse>(in[0], in[1], in[2].ints()));
}

void pack_each_row(const Tensors& in, Tensors& out) {
  const Shape shape = in[2].ints();
  const Ints positions = flat_positions(in[0], in[1].size(), shape);
  const std::optional<Ints> splits = row_splits(in[0], in[2]);
  if (!splits || std::ranges::adjacent_find(positions, std::greater_equal()) != positions.end())
    fail("its indices are repeated or out of order");
  const int64_t rank = std::ssize(shape) - 1;
  out[0] = Tensor(Type::Variant, {shape[0], 3});
  for (int64_t row = 0; row < shape[0]; ++row) {
    const int64_t first = (*splits)[row], count = (*splits)[row + 1] - first;
    Tensor indices(Type::I64, {count, rank}), values(in[1].type(), {count});
    for (int64_t i = 0; i < count; ++i) copy_elements(indices, i * rank, in[0], (first + i) * (rank + 1) + 1, rank);
    copy_elements(values, 0, in[1], first, count);
    std::ranges::fill(out[0].mutable_values<Handle>().subspan(3 * row, 3),
                      std::make_shared<PackedSparse>(indices, values, Shape(shape.begin() + 1, shape.end())));
  }
}

void stack_sparse(Type value_type, const Tensor& packed, Tensors& out) {
  if (packed.size() == 0) fail("it has no sparse tensors to stack");
  const std::span<const Handle> handles = packed.values<Handle>();
  Shape shape(packed.shape().begin(), packed.shape().end() - 1), largest;
  Ints position(shape.size()), indices;
  Tensors values;
  for (size_t i = 0; i < handles.size(); i += 3, next_index(position, shape)) {
    const auto* item = dynamic_cast<const PackedSparse*>(handles[i].get());
    if (!item || handles[i + 1] != handles[i] || handles[i + 2] != handles[i])
      fail("row {} of its input is not a sparse tensor", i / 3);
    if (i == 0) largest = item->shape;
    if (item->values.type() != value_type || item->shape.size() != largest.size()) {
      fail("it needs {} of rank {}, and gets {} of rank {}", name_of(value_type), largest.size(),
           name_of(item->values.type()), item->shape.size());
    }
    std::ranges::transform(largest, item->shape, largest.begin(), std::ranges::max);
    values.push_back(item->values);
    for (int64_t entry = 0; entry < item->values.size(); ++entry) {
      const std::span<const int64_t> own = entry_index(item->indices, entry);
      indices.insert(indices.end(), position.begin(), position.end());
      indices.insert(indices.end(), own.begin(), own.end());
    }
  }
  shape.insert(shape.end(), largest.begin(), largest.end());
  out[1] = concatenated(values);
  out[0] = Tensor::of({out[1].size(), std::ssize(shape)}, indices);
  out[2] = vector_of(Type::I64, shape);
}

}  // namespace

OpPtr pack_sparse(bool by_rows) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    sparse_rules(s, in, 0);
    if (by_rows && in[0]->dim(1).is_at_most(1)) fail("it needs a sparse tensor of rank 2 or more");
    s.equals(out[0], Fact(Type::Variant, by_rows ? Dims{in[2].value[0].get(), 3} : Dims{3}));
  };
  return define({.name = by_rows ? "SerializeManySparse" : "SerializeSparse",
                 .rules = rules,
                 .eval = by_rows ? pack_each_row : pack_whole});
}

OpPtr unpack_sparse(Type value_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.equals(in[0].type, Type::Variant);
    s.require_rank(in[0], 1);
    s.equals(in[0].shape[-1], 3);
    sparse_rules(s, out, 0);
    s.equals(out[1].type, value_type);
  };
  return define({.name = "DeserializeSparse",
                 .attributes = {{"type", value_type}},
                 .outputs = 3,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { stack_sparse(value_type, in[0], out); }});
}

}  // namespace tract::ops
