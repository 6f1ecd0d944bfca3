// TensorList, and TensorFlow 1's TensorArray.
#include "core/control/list_ops.h"
#include "core/ops/build.h"
#include "tf/graph/importer.h"

namespace tract::tf {
namespace {

using ops::ListFn;
using ops::ListOp;

Outlets add(Import& node, ListFn fn, Outlets inputs, std::optional<Type> type = {}, bool grows = false) {
  return node.add_all(make_op<ListOp>(fn, type, grows), std::move(inputs));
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

// (x, indices, item shape), and the least length.
Outlets import_scatter(Import& node) {
  const Outlet zero = node.constant(Type::I32, 0);
  const Outlet length = node.inputs.size() > 3 ? ops::binary(node, ops::BinaryFn::Maximum, node.input(3), zero) : zero;
  const Outlet blank = add(node, ListFn::Reserve, {node.input(2), length}, item_type(node))[0];
  return add(node, ListFn::Scatter, {blank, node.input(0), node.input(1)});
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
  r.add("TensorListGetItem", 3, typed(ListFn::Get));
  r.add("TensorListGather", 3, typed(ListFn::Gather));
  r.add("TensorListStack", 2, typed(ListFn::Stack));
  r.add("TensorListConcat", 1, [](Import& node) {
    return add(node, ListFn::Concat, {node.input(0), shape_constant(node, node.attrs.shape("element_shape"))},
               item_type(node));
  });
  r.add("TensorListConcatV2", 3, typed(ListFn::Concat));
}

// An array has a handle, and a dummy "flow" that each op which changes it passes on. Here the flow is the list itself,
// and the handle is a constant that says whether the array grows.
void register_tensor_array(Registry& r) {
  const auto declared_shape = [](Import& node) { return shape_constant(node, node.attrs.shape("element_shape")); };
  r.add("TensorArrayV3", 1, [=](Import& node) -> Outlets {
    return {node.constant(Tensor::scalar(node.attrs.flag("dynamic_size", false))),
            add(node, ListFn::Reserve, {declared_shape(node), node.input(0)}, node.attrs.type("dtype"))[0]};
  });
  r.add("TensorArrayWriteV3", 4, [](Import& node) {
    const bool grows = node.fact(node.input(0)).integer() != 0;
    return add(node, ListFn::Set, {node.input(3), node.input(1), node.input(2)}, {}, grows);
  });
  r.add("TensorArrayScatterV3", 4, [](Import& node) {
    return add(node, ListFn::Scatter, {node.input(3), node.input(2), node.input(1)});
  });
  r.add("TensorArraySplitV3", 4, [](Import& node) { return add(node, ListFn::Split, {node.input(1), node.input(2)}); });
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

}  // namespace

void register_lists(Registry& r) {
  register_tensor_list(r);
  register_tensor_array(r);
}

}  // namespace tract::tf
