// Ops that tell shapes or rearrange elements.
#include "tf/graph/ops/arrays.h"

#include "core/control/list_arithmetic.h"
#include "core/ops/array/dynamic_slice.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "tf/graph/ops/as_is.h"
#include "tf/graph/ops/layouts.h"

namespace tract::tf {
namespace {

Importer shape_question(ops::ShapeQuestion question) {
  return [=](Import& node) {
    const OpPtr op = make_op<ops::ShapeOf>(question, node.attrs.type("out_type", Type::I32));
    Outlets answers;
    for (const Outlet input : node.inputs) answers.push_back(node.add(op, {input}));
    return answers;
  };
}

Importer space_and_depth(bool inverse) {
  return [=](Import& node) -> Outlets {
    const OpPtr op = make_op<ops::SpaceToDepth>(node.attrs.integer("block_size"), inverse);
    return {to_data_format(node, node.add(op, {from_data_format(node, node.input(0), 2)}), 2)};
  };
}

// The old forms, with one block size for both axes of an image.
Importer square_blocks(OpPtr op) {
  return [op = std::move(op)](Import& node) {
    return node.add_all(op, {node.input(0), node.ints(Ints(2, node.attrs.integer("block_size"))), node.input(1)});
  };
}

void register_joins(Registry& r) {
  r.add("ConcatV2", Registry::kAnyInputs, make_op<ops::Concat>());
  r.add("Concat", Registry::kAnyInputs, [](Import& node) {
    Outlets operands = node.inputs;
    operands.push_back(node.input(0));
    operands.erase(operands.begin());
    return node.add_all(make_op<ops::Concat>(), operands);
  });
  r.add("Pack", Registry::kAnyInputs,
        [](Import& node) { return node.add_as_is(make_op<ops::Pack>(node.attrs.integer("axis", 0))); });
  r.add("Unpack", 1, [](Import& node) {
    return node.add_as_is(make_op<ops::Unpack>(node.attrs.integer("axis", 0), node.attrs.count("num")));
  });
  r.add("Split", 2, [](Import& node) {
    return node.add_all(make_op<ops::Split>(node.attrs.count("num_split")), {node.input(1), node.input(0)});
  });
  r.add("SplitV", 3, [](Import& node) {
    return node.add_all(make_op<ops::Split>(node.attrs.count("num_split")),
                        {node.input(0), node.input(2), node.input(1)});
  });
}

}  // namespace

ops::StridedSlice::Masks slice_masks(const Attrs& a) {
  return {a.integer("begin_mask", 0), a.integer("end_mask", 0), a.integer("ellipsis_mask", 0),
          a.integer("new_axis_mask", 0), a.integer("shrink_axis_mask", 0)};
}

void register_arrays(Registry& r) {
  r.add("Shape", 1, shape_question(ops::ShapeQuestion::Shape));
  r.add("ShapeN", Registry::kAnyInputs, shape_question(ops::ShapeQuestion::Shape));
  r.add("Size", 1, shape_question(ops::ShapeQuestion::Size));
  r.add("Rank", 1, shape_question(ops::ShapeQuestion::Rank));

  r.add("BroadcastArgs", 2, as_is(ops::broadcast_shapes));
  r.add("Reshape", 2, make_op<ops::Reshape>());
  r.add("ExpandDims", 2, make_op<ops::ExpandDims>());
  r.add("Squeeze", 1,
        [](Import& node) { return node.add_as_is(make_op<ops::Squeeze>(node.attrs.ints("squeeze_dims"))); });

  r.add("Fill", 2, make_op<ops::Fill>());
  r.add("ZerosLike", 1, as_is([](A a) {
          return a.type("T", Type::F32) == Type::Variant ? ops::list_zeros_like() : make_op<ops::FillLike>(false);
        }));
  r.add("OnesLike", 1, make_op<ops::FillLike>(true));
  r.add("Tile", 2, make_op<ops::Tile>());
  r.add("BroadcastTo", 2, make_op<ops::BroadcastTo>());
  r.add("Range", 3, make_op<ops::Range>());

  register_joins(r);
  r.add("Slice", 3, make_op<ops::Slice>());
  r.add("StridedSlice", 4, as_is([](const Attrs& a) { return make_op<ops::StridedSlice>(slice_masks(a)); }));
  r.add("TensorStridedSliceUpdate", 5, as_is([](const Attrs& a) { return ops::update_slice(slice_masks(a)); }));
  r.add("XlaDynamicSlice", 3, make_op<ops::DynamicSlice>());
  r.add("XlaDynamicUpdateSlice", 3, make_op<ops::DynamicUpdateSlice>());
  r.add("Gather", 2, [](Import& node) {
    return node.add_all(make_op<ops::Gather>(), {node.input(0), node.input(1), node.constant(Type::I32, 0)});
  });
  r.add("GatherV2", 3,
        [](Import& node) { return node.add_as_is(make_op<ops::Gather>(node.attrs.integer("batch_dims", 0))); });

  r.add("Pad", 2, make_op<ops::Pad>());
  r.add("PadV2", 3, make_op<ops::Pad>());
  r.add("MirrorPad", 2, [](Import& node) {
    const bool reflects = node.attrs.choice("mode", {"REFLECT", "SYMMETRIC"}) == 0;
    return node.add_as_is(make_op<ops::Pad>(reflects ? ops::PadMode::Reflect : ops::PadMode::Symmetric));
  });

  r.add("Transpose", 2, make_op<ops::Transpose>());
  r.add("SpaceToBatchND", 3, make_op<ops::SpaceToBatch>());
  r.add("BatchToSpaceND", 3, make_op<ops::BatchToSpace>());
  r.add("SpaceToBatch", 2, square_blocks(make_op<ops::SpaceToBatch>()));
  r.add("BatchToSpace", 2, square_blocks(make_op<ops::BatchToSpace>()));
  r.add("SpaceToDepth", 1, space_and_depth(false));
  r.add("DepthToSpace", 1, space_and_depth(true));
}

}  // namespace tract::tf
