// Ops that tell shapes, or rearrange or look up elements.
#include "core/ops/array/dynamic_slice.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/state/table.h"
#include "tf/graph/export/op_mapping.h"

namespace tract::tf {
namespace {

Wires export_ensure(const ops::Ensure& op, const Export& e) {
  return op.fact.shape ? e.emit("EnsureShape", {Attr::shape("shape", op.fact.shape)}) : e.inputs;
}

Wires export_shape(const ops::ShapeOf& op, const Export& e) {
  if (op.question != ops::ShapeQuestion::Rank) return e.emit(op.name(), {{"out_type", op.type}});
  const Wires rank = e.emit("Rank");
  return op.type == Type::I32 ? rank : e.writer.add_all("Cast", rank, {{"DstT", op.type}});
}

Wires export_concat(const ops::Concat& /*op*/, const Export& e) {
  return e.inputs.size() == 2 ? Wires{e.inputs[0]} : e.emit("ConcatV2");
}

Wires export_split(const ops::Split& op, const Export& e) {
  const Wires& in = e.inputs;
  const AttrList attrs = {{"num_split", int64_t(op.count)}};
  return in.size() == 2 ? e.writer.add_all("Split", {in[1], in[0]}, attrs)
                        : e.writer.add_all("SplitV", {in[0], in[2], in[1]}, attrs);
}

AttrList mask_attrs(const ops::StridedSlice::Masks& masks) {
  return {{"begin_mask", masks.begin},
          {"end_mask", masks.end},
          {"ellipsis_mask", masks.ellipsis},
          {"new_axis_mask", masks.new_axis},
          {"shrink_axis_mask", masks.shrink}};
}

Wires export_update_slice(const Op& /*op*/, const Export& e) {
  const Ints masks = ints_attribute(e, "masks");
  return e.emit("TensorStridedSliceUpdate", mask_attrs({masks[0], masks[1], masks[2], masks[3], masks[4]}));
}

Wires export_pad(const ops::Pad& op, const Export& e) {
  if (op.mode == ops::PadMode::Constant) return e.emit(e.inputs.size() == 2 ? "Pad" : "PadV2");
  return e.emit("MirrorPad", {{"mode", op.mode == ops::PadMode::Reflect ? "REFLECT" : "SYMMETRIC"}});
}

}  // namespace

void export_arrays(Exporters& r) {
  r.add<ops::Identity>([](const ops::Identity&, const Export& e) { return e.inputs; });
  r.add<ops::Ensure>(export_ensure);
  r.add<ops::ShapeOf>(export_shape);
  r.add<ops::Reshape>("Reshape");
  r.add<ops::ExpandDims>("ExpandDims");
  r.add<ops::Squeeze>([](const ops::Squeeze& op, const Export& e) {
    return e.emit("Squeeze", {{"squeeze_dims", op.axes}});
  });

  r.add<ops::Fill>("Fill");
  r.add<ops::FillLike>([](const ops::FillLike& op, const Export& e) { return e.emit(op.name()); });
  r.add<ops::Tile>("Tile");
  r.add<ops::BroadcastTo>("BroadcastTo");
  r.add<ops::Range>("Range");

  r.add<ops::Concat>(export_concat);
  r.add<ops::Pack>([](const ops::Pack& op, const Export& e) { return e.emit("Pack", {{"axis", op.axis}}); });
  r.add<ops::Unpack>([](const ops::Unpack& op, const Export& e) {
    return e.emit("Unpack", {{"axis", op.axis}, {"num", int64_t(op.count)}});
  });
  r.add<ops::Split>(export_split);
  r.add<ops::Slice>("Slice");
  r.add<ops::StridedSlice>(
      [](const ops::StridedSlice& op, const Export& e) { return e.emit("StridedSlice", mask_attrs(op.masks)); });
  r.add_named("UpdateSlice", export_update_slice);
  r.add<ops::DynamicSlice>("XlaDynamicSlice");
  r.add<ops::DynamicUpdateSlice>("XlaDynamicUpdateSlice");
  r.add<ops::Gather>([](const ops::Gather& op, const Export& e) {
    return e.emit("GatherV2", {{"batch_dims", op.batch_dims}});
  });
  r.add<ops::LookUp>("LookupTableFindV2");
  r.add<ops::TableSize>("LookupTableSizeV2");
  r.add<ops::Pad>(export_pad);

  r.add<ops::Transpose>("Transpose");
  r.add<ops::Reverse>([](const ops::Reverse&, const Export& e) {
    return e.emit(e.fact(1).type == Type::Bool ? "Reverse" : "ReverseV2");
  });
  r.add<ops::SpaceToBatch>("SpaceToBatchND");
  r.add<ops::BatchToSpace>("BatchToSpaceND");
  r.add<ops::SpaceToDepth>([](const ops::SpaceToDepth& op, const Export& e) {
    return e.emit(op.name(), {{"block_size", op.block}});
  });
}

}  // namespace tract::tf
