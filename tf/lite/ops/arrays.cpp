// Operators that move, pick or count elements. They treat a quantised tensor as its integers.
#include <algorithm>
#include <utility>

#include "core/ops/array/dynamic_slice.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/slice.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/math/matrices.h"
#include "tf/lite/ops/operator.h"
#include "tf/lite/ops/registry.h"

namespace tract::lite {
namespace {

// For an operator that is one op on its first inputs, of which those in `scalars` hold one number each.
Importer with_scalars(size_t count, std::vector<size_t> scalars, OpPtr shared) {
  return [=](Operator& op) {
    Outlets inputs = op.inputs(count);
    for (const size_t slot : scalars) inputs[slot] = op.scalar(slot);
    return op.add_all(shared, inputs);
  };
}

Outlets import_reshape(Operator& op) {
  if (op.has_input(1) && op.stored_rank(1) == 1) return op.add_all(make_op<ops::Reshape>(), op.inputs(2));
  const Shape shape = numbers_of(op.options<fb::ReshapeOptions>().new_shape());
  // Old files write a scalar's shape as [0].
  return {ops::reshape(op, op.input(0), shape == Shape{0} ? Dims() : to_dims(shape))};
}

void register_shapes(Registry& r) {
  r.add("RESHAPE", import_reshape);
  r.add("EXPAND_DIMS", with_scalars(2, {1}, make_op<ops::ExpandDims>()));
  r.add("SQUEEZE", [](Operator& op) {
    return op.add_all(make_op<ops::Squeeze>(numbers_of(op.options<fb::SqueezeOptions>().squeeze_dims())), op.inputs(1));
  });
  r.add("SHAPE", [](Operator& op) {
    return op.add_all(make_op<ops::ShapeOf>(ops::ShapeQuestion::Shape, op.output_type()), op.inputs(1));
  });
  r.add("RANK", as_is(1, make_op<ops::ShapeOf>(ops::ShapeQuestion::Rank)));
  r.add("BROADCAST_ARGS", as_is(2, ops::broadcast_shapes()));
  r.add("BROADCAST_TO", as_is(2, make_op<ops::BroadcastTo>()));
  r.add("FILL", with_scalars(2, {1}, make_op<ops::Fill>()));
  r.add("RANGE", with_scalars(3, {0, 1, 2}, make_op<ops::Range>()));
  r.add("TILE", as_is(2, make_op<ops::Tile>()));
  r.add("ZEROS_LIKE", as_is(1, make_op<ops::FillLike>(false)));
}

Outlets import_concatenation(Operator& op) {
  const auto& options = op.options<fb::ConcatenationOptions>();
  if (options.fused_activation_function() != fb::Activation::NONE)
    fail("it has a fused_activation_function, which LiteRT does not run either");
  if (!op.is_quantised(0)) return {ops::concat(op, op.inputs(op.input_count()), options.axis())};
  std::vector<ops::fixed_point::Operand> parts;
  for (size_t slot = 0; slot < op.input_count(); ++slot) parts.push_back(op.operand(slot));
  return {ops::fixed_point::concat(op, parts, options.axis(), op.output_quantisation())};
}

OpPtr split_into_outputs(const Operator& op) {
  op.output_tensor();
  return make_op<ops::Split>(op.node.tensors.size());
}

Outlets import_strided_slice(Operator& op) {
  const auto& o = op.options<fb::StridedSliceOptions>();
  Outlets inputs = op.inputs(4);
  if (o.offset()) inputs[2] = ops::binary(op, ops::BinaryFn::Add, inputs[1], inputs[2]);
  const ops::StridedSlice::Masks masks{o.begin_mask(), o.end_mask(), o.ellipsis_mask(), o.new_axis_mask(),
                                       o.shrink_axis_mask()};
  return op.add_all(make_op<ops::StridedSlice>(masks), inputs);
}

void register_joins(Registry& r) {
  r.add("CONCATENATION", import_concatenation);
  r.add("PACK", [](Operator& op) {
    op.input(0);
    return op.add_all(make_op<ops::Pack>(op.options<fb::PackOptions>().axis()), op.inputs(op.input_count()));
  });
  r.add("UNPACK", [](Operator& op) {
    return op.add_all(make_op<ops::Unpack>(op.options<fb::UnpackOptions>().axis(), op.node.tensors.size()),
                      op.inputs(1));
  });
  r.add("SPLIT", [](Operator& op) { return op.add_all(split_into_outputs(op), {op.input(1), op.scalar(0)}); });
  r.add("SPLIT_V", [](Operator& op) {
    return op.add_all(split_into_outputs(op), {op.input(0), op.scalar(2), op.input(1)});
  });
  r.add("SLICE", as_is(3, make_op<ops::Slice>()));
  r.add("STRIDED_SLICE", import_strided_slice);
  r.add("DYNAMIC_UPDATE_SLICE", as_is(3, make_op<ops::DynamicUpdateSlice>()));
}

// With the value that stands for zero.
Outlet pad_with_zeros(Operator& op, Outlet paddings) {
  Outlets inputs = {op.input(0), paddings};
  if (op.is_quantised(0))
    inputs.push_back(op.constant(op.output_type(), double(op.output_quantisation().zero_point())));
  return op.add(make_op<ops::Pad>(), inputs);
}

Outlets import_pad(Operator& op) {
  if (!op.has_input(2)) return {pad_with_zeros(op, op.input(1))};
  return op.add_all(make_op<ops::Pad>(), {op.input(0), op.input(1), op.scalar(2)});
}

Outlets import_space_to_batch(Operator& op) {
  Outlets inputs = op.inputs(3);
  if (op.is_quantised(0)) {
    const Outlet outer_axes = op.constant(Tensor::of<int32_t>({2, 2}, {1, 1, 0, 0}));
    inputs[0] = pad_with_zeros(op, op.add(make_op<ops::Pad>(), {inputs[2], outer_axes}));
    inputs[2] = op.add(make_op<ops::FillLike>(false), {inputs[2]});
  }
  return op.add_all(make_op<ops::SpaceToBatch>(), inputs);
}

// `before` and `after` each axis. A negative amount crops.
Outlet pad_or_crop(Builder& b, Outlet x, const Ints& before, const Ints& after, Outlet value) {
  Ints paddings, begin, cropped;
  for (size_t axis = 0; axis < before.size(); ++axis) {
    paddings.insert(paddings.end(), {std::max<int64_t>(before[axis], 0), std::max<int64_t>(after[axis], 0)});
    begin.push_back(std::max<int64_t>(-before[axis], 0));
    cropped.push_back(begin.back() + std::max<int64_t>(-after[axis], 0));
  }
  const Outlet amounts = b.constant(Tensor::from_ints(Type::I64, {std::ssize(before), 2}, paddings));
  const Outlet padded = b.add(make_op<ops::Pad>(), {x, amounts, value});
  const Outlet sizes = ops::binary(b, ops::BinaryFn::Sub, ops::shape_of(b, padded), b.ints(cropped));
  return b.add(make_op<ops::Slice>(), {padded, b.ints(begin), sizes});
}

// Also puts `gaps` between the elements of each axis.
Outlets spread_out(Operator& op, const Ints& before, Ints after, const Ints& gaps, Outlet value) {
  const size_t rank = op.stored_rank(0);
  const auto is_small = [](int64_t amount) { return amount > -(1 << 30) && amount < 1 << 30; };
  for (const Ints* amounts : {&before, &std::as_const(after), &gaps}) {
    if (amounts->size() != rank || !std::ranges::all_of(*amounts, is_small))
      fail("its amounts {} do not fit {} axes", to_string(*amounts), rank);
  }
  Outlet x = op.input(0);
  Ints behind, factors;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (gaps[axis] < 0) fail("it has a negative gap between elements");
    x = ops::expand_dims(op, x, int64_t(2 * axis + 1));
    behind.insert(behind.end(), {0, gaps[axis]});
    factors.push_back(gaps[axis] + 1);
    after[axis] -= gaps[axis];
  }
  const Outlet shape = ops::binary(op, ops::BinaryFn::Mul, ops::shape_of(op, op.input(0)), op.ints(factors));
  x = op.add(make_op<ops::Reshape>(), {pad_or_crop(op, x, Ints(2 * rank), behind, value), shape});
  return {pad_or_crop(op, x, before, after, value)};
}

Outlets import_stablehlo_pad(Operator& op) {
  const auto& o = or_defaults(op.stored.builtin_options_2_as_StablehloPadOptions());
  return spread_out(op, numbers_of(o.edge_padding_low()), numbers_of(o.edge_padding_high()),
                    numbers_of(o.interior_padding()), op.scalar(1));
}

Outlets import_dilate(Operator& op) {
  std::optional<Ints> gaps = op.fact(op.input(1)).ints();
  if (!gaps) fail("its dilations are not constant");
  for (int64_t& gap : *gaps) gap = std::max<int64_t>(gap, 0) - 1;
  return spread_out(op, Ints(gaps->size()), Ints(gaps->size()), *gaps, op.scalar(2));
}

void register_layouts(Registry& r) {
  r.add("STABLEHLO_PAD", import_stablehlo_pad);
  r.add("DILATE", import_dilate, "constant dilations");
  r.add("PAD", import_pad);
  r.add("PADV2", import_pad);
  r.add("MIRROR_PAD", [](Operator& op) {
    const bool reflects = op.options<fb::MirrorPadOptions>().mode() == fb::MirrorPadMode::REFLECT;
    return op.add_all(make_op<ops::Pad>(reflects ? ops::PadMode::Reflect : ops::PadMode::Symmetric), op.inputs(2));
  });
  r.add("TRANSPOSE", as_is(2, make_op<ops::Transpose>()));
  r.add("REVERSE_V2", as_is(2, make_op<ops::Reverse>()));
  r.add("REVERSE_SEQUENCE", [](Operator& op) {
    const auto& options = op.options<fb::ReverseSequenceOptions>();
    return op.add_all(ops::reverse_sequences(options.seq_dim(), options.batch_dim()), op.inputs(2));
  });
  r.add("SPACE_TO_BATCH_ND", import_space_to_batch);
  r.add("BATCH_TO_SPACE_ND", as_is(3, make_op<ops::BatchToSpace>()));
  r.add("SPACE_TO_DEPTH", [](Operator& op) {
    return op.add_all(make_op<ops::SpaceToDepth>(op.options<fb::SpaceToDepthOptions>().block_size(), false),
                      op.inputs(1));
  });
  r.add("DEPTH_TO_SPACE", [](Operator& op) {
    return op.add_all(make_op<ops::SpaceToDepth>(op.options<fb::DepthToSpaceOptions>().block_size(), true),
                      op.inputs(1));
  });
}

Outlets import_gather(Operator& op) {
  const auto& options = op.options<fb::GatherOptions>();
  return op.add_all(make_op<ops::Gather>(options.batch_dims()),
                    {op.input(0), op.input(1), op.constant(Type::I32, options.axis())});
}

Outlets import_embedding_lookup(Operator& op) {
  const Outlet table = is_float(op.output_type()) ? op.real_weights(1) : op.input(1);
  return op.add_all(make_op<ops::Gather>(), {table, op.input(0), op.constant(Type::I32, 0)});
}

void register_indexing(Registry& r) {
  r.add("GATHER", import_gather);
  r.add("GATHER_ND", as_is(2, ops::gather_nd()));
  r.add("EMBEDDING_LOOKUP", import_embedding_lookup);
  r.add("SCATTER_ND", as_is(3, ops::scatter_nd()));
  r.add("SPARSE_TO_DENSE", with_scalars(4, {3}, ops::sparse_to_dense(false)));
  r.add("ONE_HOT", [](Operator& op) {
    return op.add_all(ops::one_hot(op.options<fb::OneHotOptions>().axis()),
                      {op.input(0), op.scalar(1), op.scalar(2), op.scalar(3)});
  });
  r.add("MATRIX_DIAG", as_is(1, ops::make_diagonals({})));
  r.add("MATRIX_SET_DIAG", as_is(2, ops::set_diagonals({})));
}

}  // namespace

void register_arrays(Registry& r) {
  register_shapes(r);
  register_joins(r);
  register_layouts(r);
  register_indexing(r);
}

}  // namespace tract::lite
