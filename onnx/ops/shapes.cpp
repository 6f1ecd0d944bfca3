// Ops that tell a shape, or give the same elements another shape or order.
#include <algorithm>

#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/view.h"
#include "onnx/arithmetic/reshape_target.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

Terms import_shape(Import& node) {
  const Term shape = node.input(0).shape();
  if (!node.attrs.has("start") && !node.attrs.has("end")) return {shape};
  return {shape.slice(0, node.attrs.integer("start", 0), node.attrs.integer("end", kToTheEnd))};
}

Terms import_reshape(Import& node) {
  const Term x = node.input(0);
  const std::optional<Term> target = node.ints_in(1, "shape");
  if (!target) fail("it lacks a shape");
  const std::optional<Ints> sizes = target->fact().ints();
  if (node.attrs.flag("allowzero") || (sizes && std::ranges::count(*sizes, 0) == 0)) return {x.reshape_to(*target)};
  return {x.reshape_to(target->then(reshape_target(), {x.shape()}))};
}

Terms import_flatten(Import& node) {
  const Term x = node.input(0);
  const int64_t axis = node.attrs.integer("axis", 1);
  return {flattened(x, axis == x.rank() ? x.rank() : x.axis(axis))};
}

Terms import_squeeze(Import& node) {
  const std::optional<Term> axes = node.ints_in(1, "axes");
  return {node.input(0).then(make_op<ops::Squeeze>(axes ? axes->ints() : Ints()))};
}

Terms import_unsqueeze(Import& node) {
  Term x = node.input(0);
  const std::optional<Term> listed = node.ints_in(1, "axes");
  if (!listed) fail("it lacks its axes");
  const Ints axes = listed->ints();
  if (axes.size() == 1) return {x.unsqueeze(axes[0])};
  const std::vector<bool> is_new = ops::distinct_axes(axes, x.rank() + axes.size());
  for (size_t axis = 0; axis < is_new.size(); ++axis) {
    if (is_new[axis]) x = x.unsqueeze(int64_t(axis));
  }
  return {x};
}

Terms import_transpose(Import& node) {
  const Term x = node.input(0);
  if (node.attrs.has("perm")) return {x.transpose(node.attrs.ints("perm"))};
  Ints order = axes_between(0, x.rank());
  std::ranges::reverse(order);
  return {x.transpose(order)};
}

Terms import_expand(Import& node) {
  const Term x = node.input(0);
  return {x.broadcast_to(x.shape().then(ops::broadcast_shapes(), {node.input(1).reshape({-1})}))};
}

int64_t block_size(const Import& node) {
  const int64_t block = node.attrs.integer("blocksize");
  if (block < 1 || block > INT32_MAX) fail("its attribute 'blocksize' is {}", block);
  return block;
}

Terms import_depth_to_space(Import& node) {
  const Term x = node.input(0);
  const int64_t block = block_size(node);
  const Term n = x.size(0), c = x.size(1) / (block * block), h = x.size(2), w = x.size(3);
  const Term tiles = node.attrs.choice("mode", {"DCR", "CRD"}) == 0
                         ? x.reshape({n, block, block, c, h, w}).transpose({0, 3, 4, 1, 5, 2})
                         : x.reshape({n, c, block, block, h, w}).transpose({0, 1, 4, 2, 5, 3});
  return {tiles.reshape({n, c, h * block, w * block})};
}

Terms import_space_to_depth(Import& node) {
  const Term x = node.input(0);
  const int64_t block = block_size(node);
  const Term n = x.size(0), c = x.size(1), h = x.size(2) / block, w = x.size(3) / block;
  const Ints order = node.attrs.choice("mode", {"DCR", "CRD"}) == 0 ? Ints{0, 3, 5, 1, 2, 4} : Ints{0, 1, 3, 5, 2, 4};
  return {x.reshape({n, c, h, block, w, block}).transpose(order).reshape({n, c * (block * block), h, w})};
}

Terms import_reverse_sequence(Import& node) {
  const OpPtr op = ops::reverse_sequences(node.attrs.integer("time_axis", 0), node.attrs.integer("batch_axis", 1));
  return {node.input(0).then(op, {node.input(1)})};
}

Terms import_concat(Import& node) {
  node.input(0);
  return {concat(node.inputs_from(0), node.attrs.integer("axis", node.opset < 4 ? std::optional(1) : std::nullopt))};
}

}  // namespace

Term flattened(const Term& x, int axis) {
  const auto size_of_axes = [&](int begin, int end) {
    Term size = Operand(1).as(x.builder(), Type::I64);
    for (int i = begin; i < end; ++i) size = i == begin ? x.size(i) : size * x.size(i);
    return size;
  };
  return x.reshape({size_of_axes(0, axis), size_of_axes(axis, x.rank())});
}

void register_shapes(Registry& r) {
  r.add("Shape", import_shape).changes_type();
  r.add("Size", [](Import& node) {
     return Terms{node.input(0).then(make_op<ops::ShapeOf>(ops::ShapeQuestion::Size, Type::I64))};
   }).changes_type();
  r.add("Reshape", import_reshape);
  r.add("Flatten", import_flatten);
  r.add("Squeeze", import_squeeze);
  r.add("Unsqueeze", import_unsqueeze);
  r.add("Transpose", import_transpose);
  r.add("Concat", import_concat);
  r.add("Expand", import_expand);
  r.add("Tile", [](Import& node) { return Terms{node.input(0).then(make_op<ops::Tile>(), {node.input(1)})}; });
  r.add("DepthToSpace", import_depth_to_space);
  r.add("SpaceToDepth", import_space_to_depth);
  r.add("ReverseSequence", import_reverse_sequence);
}

}  // namespace tract::onnx
