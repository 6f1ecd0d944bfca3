// Ops that read or write at computed positions.
#include <algorithm>

#include "core/ops/array/scatter.h"
#include "core/ops/array/search.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

// Each element's own position along one axis of `like`.
Term positions_along(const Term& like, int axis) {
  return count_up_to(like.size(axis)).append_axes(like.rank() - 1 - axis).broadcast_to(like.shape());
}

Term element_coordinates(const Term& x, const Term& indices, int64_t axis) {
  if (indices.rank() != x.rank()) fail("its indices have rank {} and its data rank {}", indices.rank(), x.rank());
  Terms coordinates;
  for (int i = 0; i < x.rank(); ++i) {
    coordinates.push_back(i == x.axis(axis) ? wrapped_indices(indices.cast(Type::I64), x.size(i))
                                            : positions_along(indices, i));
  }
  return stack(coordinates, -1);
}

// Tuples along the last axis, which name the axes of `x` from `first` on.
Term wrapped_tuples(const Term& x, const Term& indices, int64_t first) {
  return wrapped_indices(indices.cast(Type::I64), x.shape().slice(0, first, indices.size(-1) + first));
}

Terms import_gather(Import& node) {
  const Term x = node.input(0), indices = node.input(1);
  const int64_t axis = node.attrs.integer("axis", 0);
  const Fact fact = indices.fact();
  if (fact.value && fact.rank() == 0) return {x.at(axis, indices.integer())};
  return {x.gather(wrapped_indices(indices, x.size(axis)), axis)};
}

Terms import_gather_nd(Import& node) {
  const Term x = node.input(0);
  const int64_t batch_axes = node.attrs.integer("batch_dims", 0);
  const Term tuples = wrapped_tuples(x, node.input(1), batch_axes);
  if (batch_axes == 0) return {x.then(ops::gather_nd(), {tuples})};
  if (batch_axes < 0 || batch_axes >= tuples.rank()) fail("its attribute 'batch_dims' is {}", batch_axes);
  Terms parts;
  for (int axis = 0; axis < batch_axes; ++axis) parts.push_back(positions_along(tuples.slice(-1, 0, 1), axis));
  parts.push_back(tuples);
  return {x.then(ops::gather_nd(), {concat(parts, -1)})};
}

OpPtr scatter_op(const Import& node) {
  using enum ops::Combine;
  constexpr ops::Combine kFunctions[] = {Assign, ops::Combine::Add, ops::Combine::Mul, Min, Max};
  return ops::scatter_into(kFunctions[node.attrs.choice("reduction", {"none", "add", "mul", "min", "max"})]);
}

Terms import_scatter_elements(Import& node) {
  const Term x = node.input(0);
  return {
      x.then(scatter_op(node), {element_coordinates(x, node.input(1), node.attrs.integer("axis", 0)), node.input(2)})};
}

Terms import_scatter_nd(Import& node) {
  const Term x = node.input(0), tuples = wrapped_tuples(x, node.input(1), 0), updates = node.input(2);
  // The core op takes a vector for a list of rows, and not for one tuple.
  if (tuples.rank() == 1) return {x.then(scatter_op(node), {tuples.unsqueeze(0), updates.unsqueeze(0)})};
  return {x.then(scatter_op(node), {tuples, updates})};
}

Terms import_tensor_scatter(Import& node) {
  const Term cache = node.input(0), update = node.input(1);
  const int axis = cache.axis(node.attrs.integer("axis", -2));
  // One position for each block of the axes behind `axis`.
  const Term blocks = filled(update.shape().slice(0, 0, axis + 1), node.constant(Type::I64, 0));
  Terms coordinates;
  for (int i = 0; i <= axis; ++i) coordinates.push_back(positions_along(blocks, i));
  Term& place = coordinates.back();
  if (const std::optional<Term> starts = node.optional_input(2)) place = place + starts->append_axes(axis);
  if (node.attrs.choice("mode", {"linear", "circular"}) == 1) place = place.apply(FloorMod, cache.size(axis));
  return {cache.then(ops::scatter_into(ops::Combine::Assign), {stack(coordinates, -1), update})};
}

Term non_zero_coordinates(const Term& x) { return x.then(ops::where()); }

Terms import_compress(Import& node) {
  const Term x = node.input(0), kept = non_zero_coordinates(node.input(1)).squeeze(1);
  return {node.attrs.has("axis") ? x.gather(kept, node.attrs.integer("axis")) : x.reshape({-1}).gather(kept)};
}

Terms import_one_hot(Import& node) {
  const Term depth = node.input(1).scalar().cast(Type::I64), values = node.input(2);
  const Term indices = wrapped_indices(node.input(0).cast(Type::I64), depth);
  const int64_t axis = node.attrs.integer("axis", -1);
  return {indices.then(ops::one_hot(axis < -1 ? resolve_axis(axis, indices.rank() + 1) : axis),
                       {depth, values.at(0, 1), values.at(0, 0)})};
}

}  // namespace

Term wrapped_indices(const Term& indices, const Term& size) {
  const std::optional<Ints> known = indices.fact().ints();
  if (known && std::ranges::all_of(*known, [](int64_t index) { return index >= 0; })) return indices;
  return indices.apply(Less, 0).select(indices + size.cast(indices.type()), indices);
}

Term gather_elements(const Term& x, const Term& indices, int64_t axis) {
  return x.then(ops::gather_nd(), {element_coordinates(x, indices, axis)});
}

void register_indexing(Registry& r) {
  r.add("Gather", import_gather);
  r.add("GatherElements", [](Import& node) {
    return Terms{gather_elements(node.input(0), node.input(1), node.attrs.integer("axis", 0))};
  });
  r.add("GatherND", import_gather_nd);
  for (const char* op : {"Scatter", "ScatterElements"}) r.add(op, import_scatter_elements);
  r.add("ScatterND", import_scatter_nd);
  r.add("TensorScatter", import_tensor_scatter);
  r.add("Compress", import_compress);
  r.add("OneHot", import_one_hot).changes_type();
  r.add("NonZero", [](Import& node) {
     return Terms{non_zero_coordinates(node.input(0)).transpose({1, 0})};
   }).changes_type();
}

}  // namespace tract::onnx
