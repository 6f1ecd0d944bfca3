// The functions on tensors that move, pick or convert elements.
#include <algorithm>
#include <numeric>

#include "core/ops/array/gather.h"
#include "core/ops/array/join.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/pad.h"
#include "core/ops/array/reorder.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/search.h"
#include "core/ops/array/select.h"
#include "core/ops/array/slice.h"
#include "tf/keras/functions/operands.h"
#include "tf/keras/layers/registry.h"

namespace tract::keras {
namespace {

Outlet indices_argument(LayerCall& call, size_t position, std::initializer_list<std::string_view> names) {
  const Config given = call.argument(position, names);
  const Outlet indices = operand(call, given, Type::I32);
  return given.is_integer() ? ops::reshape(call, indices, {1}) : indices;
}

Outlet axis_constant(LayerCall& call, int64_t axis) { return call.constant(Type::I32, double(axis)); }

Outlets listed_operands(LayerCall& call) { return operands(call, call.argument(0, {"xs", "x"}).items()); }

Outlet transpose(LayerCall& call) {
  const Outlet x = subject(call);
  Ints order = call.argument(1, {"perm", "axes"}).ints();
  if (order.empty()) std::ranges::reverse(order = axes_in_order(call.rank(x)));
  for (int64_t& axis : order) axis = resolve_axis(axis, order.size());
  return ops::transpose(call, x, order);
}

Outlet expand_dims(LayerCall& call) {
  Outlet x = subject(call);
  Ints axes = call.argument(1, {"axis"}).ints();
  for (int64_t& axis : axes) axis = axes.size() == 1 ? axis : resolve_axis(axis, call.rank(x) + axes.size());
  std::ranges::sort(axes);
  for (const int64_t axis : axes) x = ops::expand_dims(call, x, axis);
  return x;
}

size_t output_count(int64_t count) {
  if (count < 1 || count > kMaxLayerOutputs) fail("it cannot have {} outputs", count);
  return size_t(count);
}

// A list holds the places of the cuts in Keras 3, and the sizes of the parts in TensorFlow.
Outlets split_tensor(LayerCall& call) {
  if (call.layer.class_name == "TensorFlowOpLayer") {
    return call.add_all(make_op<ops::Split>(output_count(call.keyword("num_split").integer())),
                        {operand(call, call.argument(1)), operand(call, call.argument(0))});
  }
  const Outlet x = subject(call);
  const Config parts = call.argument(1, {"indices_or_sections", "num_or_size_splits"});
  const Outlet axis = axis_constant(call, call.argument(2, {"axis"}).integer(0));
  if (!parts.is_list()) return call.add_all(make_op<ops::Split>(output_count(parts.integer())), {x, axis});
  Ints sizes = parts.ints();
  if (call.layer.is_operation) {
    if (std::ranges::any_of(sizes, [](int64_t place) { return place < 0; }))
      fail("tract does not support negative places");
    std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin());
    sizes.push_back(-1);
  }
  return call.add_all(make_op<ops::Split>(output_count(std::ssize(sizes))), {x, axis, call.ints(sizes)});
}

Outlets unstack(LayerCall& call) {
  const Outlet x = subject(call);
  const int64_t axis = call.argument(2, {"axis"}).integer(0);
  const int64_t count = call.argument(1, {"num"}).integer(call.fact(x).dim(axis).integer().value_or(0));
  return call.add_all(make_op<ops::Unpack>(axis, output_count(count)), {x});
}

Outlet pad(LayerCall& call) {
  const Outlet x = subject(call);
  Outlets inputs = {x, indices_argument(call, 1, {"pad_width", "paddings"})};
  // NumPy's way: one pair stands for every axis.
  if (call.fact(inputs[1]).size() == 2 || call.fact(inputs[1]).size() == 1)
    inputs[1] = call.add(make_op<ops::BroadcastTo>(), {inputs[1], call.ints({call.rank(x), 2})});
  const Config mode = call.named({"mode"});
  const auto is = [&](std::string_view lower, std::string_view upper) { return mode == lower || mode == upper; };
  if (is("reflect", "REFLECT")) return call.add(make_op<ops::Pad>(ops::PadMode::Reflect), inputs);
  if (is("symmetric", "SYMMETRIC")) return call.add(make_op<ops::Pad>(ops::PadMode::Symmetric), inputs);
  if (mode && !is("constant", "CONSTANT")) fail("tract does not support its mode '{}'", mode.describe());
  if (const Config value = call.argument(2, {"constant_values"}))
    inputs.push_back(operand(call, value, type_of(call, x)));
  return call.add(make_op<ops::Pad>(), inputs);
}

Outlet tile(LayerCall& call) {
  Outlet x = subject(call);
  if (!call.layer.is_operation) return call.add(make_op<ops::Tile>(), {x, indices_argument(call, 1, {"multiples"})});
  Ints copies = call.argument(1, {"repeats"}).ints();
  while (call.rank(x) < std::ssize(copies)) x = ops::expand_dims(call, x, 0);
  copies.insert(copies.begin(), call.rank(x) - copies.size(), 1);
  return call.add(make_op<ops::Tile>(), {x, call.ints(copies)});
}

Outlet repeat(LayerCall& call) {
  const Outlet x = subject(call);
  const Config axis = call.argument(2, {"axis"});
  return repeat_along(call, axis ? x : ops::reshape(call, x, {-1}), axis.integer(0),
                      call.argument(1, {"repeats"}).integer());
}

// As in NumPy, a negative index counts from the end.
Outlet take(LayerCall& call) {
  const Config axis = call.argument(2, {"axis"});
  const Outlet x = axis ? subject(call) : ops::reshape(call, subject(call), {-1});
  const int own = resolve_axis(axis.integer(0), call.rank(x));
  const Math m = {call, Type::I32};
  const Outlet indices = operand(call, call.argument(1, {"indices"}), Type::I32);
  const Outlet wrapped = m(ops::BinaryFn::Add, indices, ops::size_along(call, x, own));
  return call.add(make_op<ops::Gather>(),
                  {x, m.select(m(ops::BinaryFn::Less, indices, 0.), wrapped, indices), axis_constant(call, own)});
}

Outlet gather(LayerCall& call) {
  call.ignore({"validate_indices"});
  const int64_t batch_dims = call.keyword("batch_dims").integer(0);
  return call.add(make_op<ops::Gather>(batch_dims),
                  {subject(call), operand(call, call.argument(1, {"indices"})),
                   axis_constant(call, call.argument(2, {"axis"}).integer(batch_dims))});
}

Outlet one_hot(LayerCall& call) {
  const Config on = call.argument(2, {"on_value"}), off = call.argument(3, {"off_value"});
  const Type type = call.named({"dtype"}).type(on ? type_of(call, operand(call, on)) : Type::F32);
  const Outlet indices = subject(call);
  return call.add(
      ops::one_hot(call.argument(4, {"axis"}).integer(-1)),
      {type_of(call, indices) == Type::I32 ? indices : ops::cast(call, indices, Type::I64),
       operand(call, call.argument(1, {"num_classes", "depth"}), Type::I32),
       on ? operand(call, on, type) : call.constant(type, 1), off ? operand(call, off, type) : call.constant(type, 0)});
}

Outlet where(LayerCall& call) {
  const Outlet condition = operand(call, call.argument(0, {"condition"}), Type::Bool);
  const Outlets choices = operands(call, {call.argument(1, {"x", "x1"}), call.argument(2, {"y", "x2"})});
  return call.add(make_op<ops::Select>(), {condition, choices[0], choices[1]});
}

Outlet flip(LayerCall& call) {
  const Outlet x = subject(call);
  const Config axes = call.argument(1, {"axis"});
  return call.add(make_op<ops::Reverse>(), {x, call.ints(axes ? axes.ints() : axes_in_order(call.rank(x)))});
}

Outlet filled_like(LayerCall& call, bool ones) {
  const Outlet x = subject(call);
  call.ignore({"optimize"});
  return ops::cast(call, call.add(make_op<ops::FillLike>(ones), {x}),
                   call.argument(1, {"dtype"}).type(type_of(call, x)));
}

Outlet strided_slice(LayerCall& call) {
  const auto mask = [&](std::string_view name) { return call.keyword(name).integer(0); };
  const ops::StridedSlice::Masks masks = {mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"),
                                          mask("new_axis_mask"), mask("shrink_axis_mask")};
  return call.add(make_op<ops::StridedSlice>(masks),
                  {subject(call), indices_argument(call, 1, {"begin"}), indices_argument(call, 2, {"end"}),
                   indices_argument(call, 3, {"strides"})});
}

Outlet resize(LayerCall& call) {
  call.ignore({"fill_mode", "fill_value"});
  if (call.is_channels_first()) fail("tract supports it only with its channels last");
  if (call.layer.config["function"].describe().starts_with("compat")) fail("tract supports only TensorFlow 2's resize");
  return resize_images(call, ops::ensure_rank(call, subject(call), 4), indices_argument(call, 1, {"size"}),
                       call.argument(2, {"method", "interpolation"}).text("bilinear"),
                       call.argument(4, {"antialias"}).flag());
}

Outlet move_blocks(LayerCall& call, bool to_space) {
  if (call.keyword("data_format").text("NHWC") != "NHWC") fail("tract supports it only with its channels last");
  return call.add(make_op<ops::SpaceToDepth>(call.argument(1, {"block_size"}).integer(), to_space), {subject(call)});
}

void register_joins(Registry& r) {
  r.add_function("concat concatenate", [](LayerCall& call) {
    return ops::concat(call, listed_operands(call), call.argument(1, {"axis"}).integer(0));
  });
  r.add_function("stack", [](LayerCall& call) {
    return call.add(make_op<ops::Pack>(call.argument(1, {"axis"}).integer(0)), listed_operands(call));
  });
  r.add_function("concatv2", [](LayerCall& call) {
    const Outlets parts = all_arguments(call, 1);
    return ops::concat(call, parts, call.argument(parts.size()).integer());
  });
  r.add_function("pack", [](LayerCall& call) {
    return call.add(make_op<ops::Pack>(call.keyword("axis").integer(0)), all_arguments(call));
  });
  r.add_function_of_many("split", split_tensor);
  r.add_function_of_many("unstack unpack", unstack);
}

void register_shapes(Registry& r) {
  r.add_function("shape", [](LayerCall& call) {
    return ops::cast(call, ops::shape_of(call, subject(call)), call.keyword("out_type").type(Type::I32));
  });
  r.add_function("reshape", [](LayerCall& call) {
    const Outlet x = subject(call);
    return reshape_to(call, x, {indices_argument(call, 1, {"shape", "newshape"})});
  });
  r.add_function("ravel", [](LayerCall& call) { return ops::reshape(call, subject(call), {-1}); });
  r.add_function("squeeze", [](LayerCall& call) {
    return squeeze(call, subject(call), call.argument(1, {"axis", "squeeze_dims"}).ints());
  });
  r.add_function("swapaxes", [](LayerCall& call) {
    return swap_axes(call, subject(call), call.argument(1, {"axis1"}).integer(), call.argument(2, {"axis2"}).integer());
  });
  r.add_function("moveaxis", [](LayerCall& call) {
    return move_axis(call, subject(call), call.argument(1, {"source"}).integer(),
                     call.argument(2, {"destination"}).integer());
  });
  r.add_function("broadcastto", [](LayerCall& call) {
    return call.add(make_op<ops::BroadcastTo>(), {subject(call), indices_argument(call, 1, {"shape"})});
  });
  r.add_function("expanddims", expand_dims);
  r.add_function("transpose", transpose);
}

}  // namespace

void register_array_functions(Registry& r) {
  register_joins(r);
  register_shapes(r);
  r.add_function("identity stopgradient copy", subject);
  r.add_function("cast converttotensor", [](LayerCall& call) {
    const Outlet x = subject(call);
    return ops::cast(call, x, call.argument(1, {"dtype", "DstT"}).type(type_of(call, x)));
  });
  r.add_function("getitem", [](LayerCall& call) {
    return subscript(call, subject(call), call.argument(1, {"slice_spec", "key"}));
  });
  r.add_function("slice", [](LayerCall& call) {
    return call.add(make_op<ops::Slice>(), {subject(call), indices_argument(call, 1, {"begin", "start_indices"}),
                                            indices_argument(call, 2, {"size", "shape"})});
  });
  r.add_function_of_many("topk", [](LayerCall& call) {
    call.ignore({"sorted", "is_stable"});
    const OpPtr op = ops::top_k(call.argument(1, {"k"}).integer(1), call.keyword("index_type").type(Type::I32));
    return call.add_all(op, {subject(call)});
  });
  r.add_function("stridedslice", strided_slice);
  r.add_function("pad padv2", pad);
  r.add_function("tile", tile);
  r.add_function("repeat", repeat);
  r.add_function("take", take);
  r.add_function("gather gatherv2", gather);
  r.add_function("onehot", one_hot);
  r.add_function("where selectv2", where);
  r.add_function("flip reverse reversev2", flip);
  r.add_function("zeroslike", [](LayerCall& call) { return filled_like(call, false); });
  r.add_function("oneslike", [](LayerCall& call) { return filled_like(call, true); });
  r.add_function("resize", resize);
  r.add_function("depthtospace", [](LayerCall& call) { return move_blocks(call, true); });
  r.add_function("spacetodepth", [](LayerCall& call) { return move_blocks(call, false); });
}

}  // namespace tract::keras
