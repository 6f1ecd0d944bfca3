// Resource variables, and TensorFlow 1's reference variables, which are read wherever they are used.
#include "core/ops/array/gather.h"
#include "core/ops/build.h"
#include "core/ops/state/variable.h"
#include "tf/graph/resources.h"

namespace tract::tf {
namespace {

using ops::BinaryFn;

Outlets import_reference(Import& node) {
  Fact declared(node.attrs.type("dtype"), node.attrs.shape("shape"));
  if (node.origin->op == "Variable" && declared.rank() == 0) declared.shape.reset();  // it may mean unknown
  return {read_resource(node, resource_handle(node, declared), *declared.type, true)};
}

Importer assign_reference(std::optional<BinaryFn> update) {
  return [=](Import& node) -> Outlets {
    const Node& read = node.producer(node.input(0));
    if (!read.as<ops::ReadVariable>()) fail("tract cannot assign a reference variable inside a branch or a loop");
    const Outlet handle = read.inputs[0];
    const Type type = read.as<ops::ReadVariable>()->type;
    write_resource(node, handle, update ? ops::binary(node, *update, node.input(0), node.input(1)) : node.input(1));
    return {read_resource(node, handle, type, true)};
  };
}

Outlet read(Import& node) { return read_resource(node, node.input(0), node.attrs.type("dtype")); }

Importer assign_resource(std::optional<BinaryFn> update) {
  return [=](Import& node) {
    write_resource(node, node.input(0), update ? ops::binary(node, *update, read(node), node.input(1)) : node.input(1));
    return Outlets{};
  };
}

}  // namespace

void register_variables(Registry& r) {
  r.add("Variable", 0, import_reference);
  r.add("VariableV2", 0, import_reference);
  r.add("Assign", 2, assign_reference({}));
  r.add("AssignAdd", 2, assign_reference(BinaryFn::Add));
  r.add("AssignSub", 2, assign_reference(BinaryFn::Sub));

  r.add("VarHandleOp", 0, [](Import& node) -> Outlets {
    return {resource_handle(node, {node.attrs.type("dtype"), node.attrs.shape("shape")})};
  });
  r.add("ReadVariableOp", 1, [](Import& node) -> Outlets { return {read(node)}; });
  r.add("AssignVariableOp", 2, assign_resource({}));
  r.add("AssignAddVariableOp", 2, assign_resource(BinaryFn::Add));
  r.add("AssignSubVariableOp", 2, assign_resource(BinaryFn::Sub));
  r.add("DisableCopyOnRead", 1, [](Import&) { return Outlets{}; });
  r.add("ResourceGather", 2, [](Import& node) {
    const int64_t batch_dims = node.attrs.integer("batch_dims", 0);
    if (batch_dims < 0) fail("its attribute 'batch_dims' is negative");
    return node.add_all(make_op<ops::Gather>(batch_dims),
                        {read(node), node.input(1), node.constant(Type::I32, double(batch_dims))});
  });
}

}  // namespace tract::tf
