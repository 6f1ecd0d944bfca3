// TensorList, TensorFlow 1's TensorArray, and optionals.
#include "core/control/list_arithmetic.h"
#include "core/control/list_ops.h"
#include "core/ops/array/select.h"
#include "core/ops/array/shape.h"
#include "core/ops/build.h"
#include "tf/graph/ops/as_is.h"

namespace tract::tf {
namespace {

using ops::BinaryFn;
using ops::ListChecks;
using ops::ListFn;
using ops::ListOp;

Outlets add(Import& node, ListFn fn, Outlets inputs, std::optional<Type> type = {}, bool grows = false) {
  return node.add_all(make_op<ListOp>(fn, type, grows), std::move(inputs));
}

Outlets add_checked(Import& node, ListFn fn, Outlets inputs, const ListChecks& checks, bool grows = false) {
  return node.add_all(make_op<ListOp>(fn, std::nullopt, grows, checks), std::move(inputs));
}

Type item_type(const Import& node) { return node.attrs.type("element_dtype"); }

Outlet shape_constant(Import& node, const std::optional<Dims>& shape) {
  if (!shape) return node.constant(Type::I32, -1);
  Ints sizes;
  for (const Dim& dim : *shape) sizes.push_back(dim.integer().value_or(-1));
  return node.ints(sizes);
}

Importer plain(ListFn fn) {
  return [=](Import& node) { return add(node, fn, node.inputs); };
}

Importer typed(ListFn fn) {
  return [=](Import& node) { return add(node, fn, node.inputs, item_type(node)); };
}

// The least length of a list that has these indices.
Outlet length_for(Import& node, Outlet indices) {
  const Outlet last = ops::reduce(node, ops::ReduceFn::Max, ops::reshape(node, indices, {-1}), {0}, false);
  const Outlet length = ops::binary(node, BinaryFn::Add, last, node.constant(Type::I32, 1));
  return ops::binary(node, BinaryFn::Maximum, length, node.constant(Type::I32, 0));
}

// (x, indices, item shape, [length]). A length of -1 follows from the indices.
Outlets import_scatter(Import& node) {
  const bool grows = node.inputs.size() == 3 || node.fact(node.input(3)).integer() == -1;
  Outlet length = grows ? node.constant(Type::I32, 0) : node.input(3);
  if (!node.fact(length).integer()) {
    const Outlet is_open = ops::binary(node, BinaryFn::Equal, length, node.constant(Type::I32, -1));
    length = node.add(make_op<ops::Select>(), {is_open, length_for(node, node.input(1)), length});
  }
  const Outlet blank = add(node, ListFn::Reserve, {node.input(2), length}, item_type(node))[0];
  return add_checked(node, ListFn::Scatter, {blank, node.input(0), node.input(1)}, {.keeps_length = !grows});
}

Outlets import_stack(Import& node) {
  const int64_t length = node.attrs.integer("num_elements", -1);
  const ListChecks checks{.length = length == -1 ? std::nullopt : std::optional(length)};
  return node.add_all(make_op<ListOp>(ListFn::Stack, item_type(node), false, checks), node.inputs);
}

void register_tensor_list(Registry& r) {
  r.add("TensorListReserve", 2, typed(ListFn::Reserve));
  r.add("EmptyTensorList", 2, [](Import& node) {
    if (node.fact(node.input(1)).integer() != -1) return add(node, ListFn::Bounded, node.inputs, item_type(node));
    return add(node, ListFn::Reserve, {node.input(0), node.constant(Type::I32, 0)}, item_type(node));
  });
  r.add("TensorListFromTensor", 2, plain(ListFn::FromTensor));
  r.add("TensorListSplit", 3, [](Import& node) {
    return add(node, ListFn::Split, {node.input(0), node.input(2), node.input(1)});
  });
  r.add("TensorListScatter", 3, import_scatter);
  r.add("TensorListScatterV2", 4, import_scatter);
  r.add("TensorListScatterIntoExistingList", 3, plain(ListFn::Scatter));
  r.add("TensorListSetItem", 3, [](Import& node) {
    return add(node, ListFn::Set, node.inputs, {}, node.attrs.flag("resize_if_index_out_of_bounds", false));
  });
  r.add("TensorListPushBack", 2, plain(ListFn::Push));
  r.add("TensorListPopBack", 2, typed(ListFn::Pop));
  r.add("TensorListResize", 2, plain(ListFn::Resize));
  r.add("TensorListLength", 1, plain(ListFn::Length));
  r.add("TensorListElementShape", 1,
        as_is([](A a) { return ops::list_item_shape(index_type(a, "shape_type", Type::I32)); }));
  r.add("TensorListGetItem", 3, typed(ListFn::Get));
  r.add("TensorListGather", 3, typed(ListFn::Gather));
  r.add("TensorListStack", 2, import_stack);
  r.add("TensorListConcat", 1, [](Import& node) {
    return add(node, ListFn::Concat, {node.input(0), shape_constant(node, node.attrs.shape("element_shape"))},
               item_type(node));
  });
  r.add("TensorListConcatV2", 3, typed(ListFn::Concat));
}

// An array has a handle, and a dummy "flow" that each op which changes it passes on. Here the flow is the list itself,
// and the handle is a constant that says whether the array grows. Each op has the handle first and the flow last.

// The array's list, made at least that long if the handle allows.
Outlet grown_array(Import& node, Outlet wanted) {
  const Outlet list = node.inputs.back(), length = add(node, ListFn::Length, {list})[0];
  const Outlet longer = ops::binary(node, BinaryFn::Maximum, length, wanted);
  return add(node, ListFn::Resize, {list, node.add(make_op<ops::Select>(), {node.input(0), longer, length})})[0];
}

// (handle, indices, x, flow)
Outlets import_array_write(Import& node, ListFn fn) {
  const Outlet indices = node.input(1), x = node.input(2);
  const std::optional<int64_t> is_dynamic = node.fact(node.input(0)).integer();
  const Outlet list = is_dynamic ? node.input(3) : grown_array(node, length_for(node, indices));
  const bool grows = is_dynamic.value_or(0) != 0;
  if (fn == ListFn::Set) return add_checked(node, fn, {list, indices, x}, {.writes_once = true}, grows);
  return add_checked(node, fn, {list, x, indices}, {.writes_once = true, .keeps_length = !grows});
}

// (handle, x, lengths, flow)
Outlets import_array_split(Import& node) {
  const Outlet count = node.add(make_op<ops::ShapeOf>(ops::ShapeQuestion::Size, Type::I32), {node.input(2)});
  const Outlets inputs = {node.input(1), node.input(2), shape_constant(node, std::nullopt), grown_array(node, count)};
  return add_checked(node, ListFn::Split, inputs, {.writes_once = true});
}

void register_tensor_array(Registry& r) {
  const auto declared_shape = [](Import& node) { return shape_constant(node, node.attrs.shape("element_shape")); };
  r.add("TensorArrayV3", 1, [=](Import& node) -> Outlets {
    return {node.constant(Tensor::scalar(node.attrs.flag("dynamic_size", false))),
            add(node, ListFn::Reserve, {declared_shape(node), node.input(0)}, node.attrs.type("dtype"))[0]};
  });
  r.add("TensorArrayWriteV3", 4, [](Import& node) { return import_array_write(node, ListFn::Set); });
  r.add("TensorArrayScatterV3", 4, [](Import& node) { return import_array_write(node, ListFn::Scatter); });
  r.add("TensorArraySplitV3", 4, import_array_split);
  for (const auto& [op, fn] : {std::pair{"TensorArrayReadV3", ListFn::Get}, {"TensorArrayGatherV3", ListFn::Gather}}) {
    r.add(op, 3, [=, fn = fn](Import& node) {
      return add(node, fn, {node.input(2), node.input(1), declared_shape(node)}, node.attrs.type("dtype"));
    });
  }
  r.add("TensorArrayConcatV3", 2, [](Import& node) {
    std::optional<Dims> shape = node.attrs.shape("element_shape_except0");
    if (shape) shape->insert(shape->begin(), Dim());
    return add(node, ListFn::Concat, {node.input(1), shape_constant(node, shape)}, node.attrs.type("dtype"));
  });
  r.add("TensorArraySizeV3", 2, [](Import& node) { return add(node, ListFn::Length, {node.input(1)}); });
  r.add("TensorArrayCloseV3", 1, [](Import&) { return Outlets{}; });
}

// A branch hands what its gradient needs to that gradient's branch in optionals. Each is a list of one item or none.
void register_optionals(Registry& r) {
  const auto empty = [](Import& node, Type type) {
    return add(node, ListFn::Reserve, {shape_constant(node, std::nullopt), node.constant(Type::I32, 0)}, type)[0];
  };
  const auto only_type = [](const Import& node, const char* attribute) {
    const std::vector<Type> types = node.attrs.types(attribute);
    if (types.size() != 1) fail("its attribute '{}' lists {} types, and tract supports one", attribute, types.size());
    return types[0];
  };
  r.add("OptionalNone", 0, [=](Import& node) -> Outlets { return {empty(node, Type::F32)}; });
  r.add("OptionalFromValue", Registry::kAnyInputs, [=](Import& node) {
     return add(node, ListFn::Push, {empty(node, only_type(node, "Toutput_types")), node.input(0)});
   }).limits = "of one tensor";
  r.add("OptionalGetValue", 1, [=](Import& node) {
     const Type type = only_type(node, "output_types");
     const std::vector<std::optional<Dims>> shapes = node.attrs.shapes("output_shapes");
     const Outlet shape = shape_constant(node, shapes.empty() ? std::nullopt : shapes[0]);
     return add(node, ListFn::Get, {node.input(0), node.constant(Type::I32, 0), shape}, type);
   }).limits = "of one tensor";
  r.add("OptionalHasValue", 1, [](Import& node) -> Outlets {
    return {ops::cast(node, add(node, ListFn::Length, node.inputs)[0], Type::Bool)};
  });
}

}  // namespace

void register_lists(Registry& r) {
  register_optionals(r);
  register_tensor_list(r);
  register_tensor_array(r);
}

}  // namespace tract::tf
