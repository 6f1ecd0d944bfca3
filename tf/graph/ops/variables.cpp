// Resource variables, and TensorFlow 1's reference variables, which are read wherever they are used.
// A partial update is a read, the op that makes that change to a tensor, and an assignment.
#include <algorithm>

#include "core/graph/leaves.h"
#include "core/ops/array/gather.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/select.h"
#include "core/ops/array/shape.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/math/segment.h"
#include "core/ops/state/variable.h"
#include "proto/graph.pb.h"
#include "tf/graph/control/function_library.h"
#include "tf/graph/ops/arrays.h"
#include "tf/graph/resources.h"

namespace tract::tf {
namespace {

using ops::BinaryFn;
using ops::Combine;

/// Gives the new value, from the old one and the node's inputs after the first.
using Update = std::function<Outlet(Import& node, Outlet old)>;

Update combined(BinaryFn fn) {
  return [=](Import& node, Outlet old) { return ops::binary(node, fn, old, node.input(1)); };
}

Update applied(OpPtr (*make)(const Attrs&)) {
  return [=](Import& node, Outlet old) {
    Outlets operands = node.inputs;
    operands[0] = old;
    return node.add(make(node.attrs), operands);
  };
}

template <Combine kFn>
OpPtr scatter_at_coordinates(const Attrs& attrs) {
  attrs.choice("bad_indices_policy", {"", "DEFAULT", "ERROR"}, "");
  return ops::scatter_into(kFn);
}

Outlet row_count(Import& node, Outlet x) { return ops::size_along(node, x, 0); }

// The node's updates, as one row of `x` for each of its indices. A scalar stands for all their elements.
Outlet new_rows(Import& node, Outlet x) {
  const Outlet updates = node.input(2), count = ops::shape_of(node, ops::reshape(node, node.input(1), {-1}));
  const Outlet shape = ops::concat(node, {count, ops::slice(node, ops::shape_of(node, x), 0, 1, INT32_MAX)}, 0);
  const Outlet rank = node.add(make_op<ops::ShapeOf>(ops::ShapeQuestion::Rank), {updates});
  const Outlet is_scalar = ops::binary(node, BinaryFn::Equal, rank, node.constant(Type::I32, 0));
  const Outlet given = node.add(make_op<ops::Select>(), {is_scalar, node.constant(Type::I32, 1), shape});
  return node.add(make_op<ops::BroadcastTo>(), {node.add(make_op<ops::Reshape>(), {updates, given}), shape});
}

Update scatter_rows(Combine fn) {
  return [=](Import& node, Outlet old) {
    return node.add(ops::scatter_into(fn), {old, ops::reshape(node, node.input(1), {-1, 1}), new_rows(node, old)});
  };
}

// TensorFlow has no such op on tensors, so each row is scaled once, by the product of its updates.
Update scale_rows(BinaryFn fn) {
  return [=](Import& node, Outlet old) {
    const Outlet zero = node.constant(Type::I32, 0), count = row_count(node, old);
    // A product of segments would drop a negative index, which the Gather refuses.
    const Outlet all = node.add(make_op<ops::Range>(), {zero, count, node.constant(Type::I32, 1)});
    const Outlet rows = node.add(make_op<ops::Gather>(), {all, ops::reshape(node, node.input(1), {-1}), zero});
    const OpPtr product = ops::unsorted_segment_reduce(ops::SegmentFn::Prod);
    return ops::binary(node, fn, old, node.add(product, {new_rows(node, old), rows, count}));
  };
}

// These give a new tensor, where control/overwrites.h finds that nothing can tell. Their indices wrap round.
Importer update_rows(Combine fn) {
  return [=](Import& node) {
    const Outlet x = node.input(0), indices = ops::ensure_rank(node, node.input(1), 1);
    const Outlet rows = ops::binary(node, BinaryFn::FloorMod, indices, row_count(node, x));
    return node.add_all(ops::scatter_into(fn), {x, ops::expand_dims(node, rows, 1), node.input(2)});
  };
}

// Freezing puts a constant in a variable's place, and leaves the nodes that read and update it as they were.
bool is_frozen(const Import& node) {
  Outlet variable = node.input(0);
  while (node.producer(variable).as<ops::Identity>()) variable = node.producer(variable).inputs[0];
  const Node& source = node.producer(variable);
  if (source.as<Const>()) return node.fact(variable).type != Type::Variant;
  if (!source.as<tract::Source>() || node.scope.open_functions.empty()) return false;
  // In a branch or a loop, it is an argument that is no longer a resource.
  const pb::FunctionDef* function = node.scope.file.index->library().definition(node.scope.open_functions.back().name);
  return std::ranges::any_of(function->signature().input_arg(), [&](const pb::OpDef::ArgDef& argument) {
    return argument.name() == source.name && argument.type() != pb::DT_INVALID && argument.type() != pb::DT_RESOURCE &&
           argument.type() < pb::DT_FLOAT_REF;
  });
}

Outlets import_reference(Import& node) {
  Fact declared(node.attrs.type("dtype"), node.attrs.shape("shape"));
  if (node.origin->op == "Variable" && declared.rank() == 0) declared.shape.reset();  // it may mean unknown
  return {read_resource(node, resource_handle(node, declared), *declared.type, true)};
}

Importer update_reference(const Update& update) {
  return [=](Import& node) -> Outlets {
    const auto value = [&] { return update ? update(node, node.input(0)) : node.input(1); };
    if (is_frozen(node)) return {node.add(make_op<ops::Identity>(), {value()})};
    const Node& read = node.producer(node.input(0));
    if (!read.as<ops::ReadVariable>()) fail("tract cannot assign a reference variable inside a branch or a loop");
    const Outlet handle = read.inputs[0];
    const Type type = read.as<ops::ReadVariable>()->type;
    write_resource(node, handle, value());
    return {read_resource(node, handle, type, true)};
  };
}

Outlet read_variable(Import& node) {
  if (is_frozen(node)) return node.add(make_op<ops::Identity>(), {node.input(0)});
  return read_resource(node, node.input(0), node.attrs.type(node.attrs.has("T") ? "T" : "dtype"));
}

Importer update_resource(const Update& update) {
  return [=](Import& node) {
    if (!is_frozen(node))
      write_resource(node, node.input(0), update ? update(node, read_variable(node)) : node.input(1));
    return Outlets{};
  };
}

Outlets import_is_initialised(Import& node) {
  if (is_frozen(node)) return {node.constant(Tensor::scalar(true))};
  // A model would go on with a variable's random initial value in place of the trained one.
  if (const GraphFile& file = node.scope.file; !file.checkpoint.empty() && file.weight_files().empty())
    fail("the checkpoint '{}.index' is missing; put it there, or give --checkpoint PREFIX", file.checkpoint);
  Outlet handle = node.input(0);
  if (node.origin->op == "IsVariableInitialized") {
    const Node& read = node.producer(handle);
    // That is how a variable with no value, which nothing assigns, is read.
    if (read.as<ops::Ensure>() && node.producer(read.inputs[0]).as<Opaque>())
      return {node.constant(Tensor::scalar(false))};
    if (!read.as<ops::ReadVariable>()) fail("its input is not a reference variable");
    handle = read.inputs[0];
  }
  const ops::Variable* variable = resource_behind(node, handle);
  if (variable && (variable->initial || !variable->is_assigned))
    return {node.constant(Tensor::scalar(bool(variable->initial)))};
  return node.add_all(make_op<ops::IsVariableSet>(), {handle});
}

Outlets import_variable_shape(Import& node) {
  const ops::Variable* variable = resource_behind(node, node.input(0));
  if (!variable || !variable->fact.type) fail("tract cannot tell which variable it reads");
  const OpPtr shape = make_op<ops::ShapeOf>(ops::ShapeQuestion::Shape, node.attrs.type("out_type", Type::I32));
  return node.add_all(shape, {read_resource(node, node.input(0), *variable->fact.type)});
}

void register_updates(Registry& r) {
  using enum Combine;
  const auto add = [&](const char* on_reference, const char* on_resource, int inputs, const Update& update,
                       std::string_view limits = {}) {
    r.add(on_reference, inputs, update_reference(update)).limits = limits;
    r.add(on_resource, inputs, update_resource(update)).limits = limits;
  };
  add("Assign", "AssignVariableOp", 2, nullptr);
  add("AssignAdd", "AssignAddVariableOp", 2, combined(BinaryFn::Add));
  add("AssignSub", "AssignSubVariableOp", 2, combined(BinaryFn::Sub));
  add("StridedSliceAssign", "ResourceStridedSliceAssign", 5,
      applied([](const Attrs& a) { return ops::update_slice(slice_masks(a)); }));

  add("ScatterUpdate", "ResourceScatterUpdate", 3, scatter_rows(Assign));
  add("ScatterAdd", "ResourceScatterAdd", 3, scatter_rows(Add));
  add("ScatterSub", "ResourceScatterSub", 3, scatter_rows(Sub));
  add("ScatterMin", "ResourceScatterMin", 3, scatter_rows(Min));
  add("ScatterMax", "ResourceScatterMax", 3, scatter_rows(Max));
  add("ScatterMul", "ResourceScatterMul", 3, scale_rows(BinaryFn::Mul));
  add("ScatterDiv", "ResourceScatterDiv", 3, scale_rows(BinaryFn::Div));

  constexpr std::string_view kStrict = "`bad_indices_policy` is not `IGNORE`";
  add("ScatterNdUpdate", "ResourceScatterNdUpdate", 3, applied(scatter_at_coordinates<Assign>), kStrict);
  add("ScatterNdAdd", "ResourceScatterNdAdd", 3, applied(scatter_at_coordinates<Add>), kStrict);
  add("ScatterNdSub", "ResourceScatterNdSub", 3, applied(scatter_at_coordinates<Sub>), kStrict);
  add("ScatterNdMin", "ResourceScatterNdMin", 3, applied(scatter_at_coordinates<Min>), kStrict);
  add("ScatterNdMax", "ResourceScatterNdMax", 3, applied(scatter_at_coordinates<Max>), kStrict);

  r.add("ScatterNdNonAliasingAdd", 3, [](Import& node) {
     return node.add_as_is(scatter_at_coordinates<Add>(node.attrs));
   }).limits = kStrict;
  constexpr std::string_view kUnshared = "its input is not a constant or a variable, and is not read afterwards";
  r.add("InplaceUpdate", 3, update_rows(Assign)).limits = kUnshared;
  r.add("InplaceAdd", 3, update_rows(Add)).limits = kUnshared;
  r.add("InplaceSub", 3, update_rows(Sub)).limits = kUnshared;
  r.add("Empty", 1, [](Import& node) {
    return node.add_all(make_op<ops::Fill>(),
                        {node.input(0), node.constant(Tensor::zeros(node.attrs.type("dtype"), {}))});
  });
}

}  // namespace

void register_variables(Registry& r) {
  r.add("Variable", 0, import_reference);
  r.add("VariableV2", 0, import_reference);
  r.add("RefIdentity", 1, [](Import& node) { return node.inputs; });
  r.add("IsVariableInitialized", 1, import_is_initialised);

  r.add("VarHandleOp", 0, [](Import& node) -> Outlets {
    return {resource_handle(node, {node.attrs.type("dtype"), node.attrs.shape("shape")})};
  });
  r.add("ReadVariableOp", 1, [](Import& node) -> Outlets { return {read_variable(node)}; });
  r.add("VarIsInitializedOp", 1, import_is_initialised);
  r.add("VariableShape", 1, import_variable_shape);
  r.add("DisableCopyOnRead", 1, [](Import&) { return Outlets{}; });
  r.add("ResourceGather", 2, [](Import& node) {
    const int64_t batch_dims = node.attrs.integer("batch_dims", 0);
    if (batch_dims < 0) fail("its attribute 'batch_dims' is negative");
    return node.add_all(make_op<ops::Gather>(batch_dims),
                        {read_variable(node), node.input(1), node.constant(Type::I32, double(batch_dims))});
  });
  r.add("ResourceGatherNd", 2, [](Import& node) {
    return node.add_all(ops::gather_nd(), {read_variable(node), node.input(1)});
  });
  register_updates(r);
}

}  // namespace tract::tf
