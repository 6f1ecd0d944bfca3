// Calls, branches and loops, in both of TensorFlow's spellings.
#include "core/control/assertion.h"
#include "core/control/branch.h"
#include "core/control/loop.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "tf/graph/import_graph.h"
#include "tf/graph/importer.h"

namespace tract::tf {
namespace {

std::shared_ptr<const Graph> function_of(Import& node, const std::string& name, size_t position) {
  return import_function(name, node.origin->name, node.scope, position);
}

Outlets add_branch(Import& node, ops::Branch::Kind kind, const std::vector<std::string>& functions) {
  Bodies bodies;
  for (const std::string& name : functions) {
    bodies.push_back(function_of(node, name, bodies.size()));
    if (bodies.back()->inputs().size() + 1 != node.inputs.size())
      fail("its inputs do not match the function '{}'", name);
  }
  return node.add_all(make_op<ops::Branch>(kind, std::move(bodies)), node.inputs);
}

Outlets import_if(Import& node) {
  return add_branch(node, ops::Branch::Kind::If,
                    {node.attrs.function("then_branch"), node.attrs.function("else_branch")});
}

Outlets import_case(Import& node) {
  return add_branch(node, ops::Branch::Kind::Case, node.attrs.functions("branches"));
}

Outlets import_while(Import& node) {
  return ops::add_loop(node, *function_of(node, node.attrs.function("cond"), ops::While::kCondition),
                       *function_of(node, node.attrs.function("body"), ops::While::kBody), node.inputs);
}

// `RegionImporter` has turned this control flow into bodies, so these nodes only pass values on. See region.h.
void register_dataflow(Registry& r) {
  for (const char* op : {"Switch", "RefSwitch"}) {
    r.add(op, 2, [](Import& node) { return Outlets(2, node.input(0)); });
  }
  for (const char* op : {"Enter", "RefEnter", "NextIteration", "RefNextIteration"}) {
    r.add(op, 1, [](Import& node) { return node.inputs; });
  }
  for (const char* op : {"Exit", "RefExit", "LoopCond"}) r.add(op, 1, make_op<ops::Identity>());
  for (const char* op : {"Merge", "RefMerge"}) {
    r.add(op, Registry::kAnyInputs, [](Import& node) {
       Outlets outputs = {node.add(make_op<ops::Identity>(), {node.input(0)})};
       if (node.inputs.size() > 1) outputs.push_back(node.add(make_op<ops::Identity>(), {node.input(1)}));
       return outputs;
     }).results = 1;
  }
}

// A server joins requests with Batch and parts them with Unbatch. Here each run is one request.
void register_batching(Registry& r) {
  const OpPtr identity = make_op<ops::Identity>();
  r.add("Batch", Registry::kAnyInputs, [=](Import& node) {
     Outlets outputs;
     for (const Outlet input : node.inputs) outputs.push_back(node.add(identity, {input}));
     // The request's id, and its first and last row.
     const Outlet index =
         ops::concat(node, {node.ints({0, 0}), ops::slice(node, ops::shape_of(node, node.input(0)), 0, 0, 1)}, 0);
     outputs.push_back(ops::reshape(node, ops::cast(node, index, Type::I64), {1, 3}));
     outputs.push_back(node.constant(Type::I64, 0));
     return outputs;
   }).limits = "each run is one batch, which is not padded";
  r.add("Unbatch", 3, [=](Import& node) { return node.add_all(identity, {node.input(0)}); });
}

}  // namespace

// Each is defined in the file of its name.
void register_cudnn(Registry& r);
void register_lists(Registry& r);
void register_recurrent(Registry& r);

void register_control(Registry& r) {
  // The index of a graph inlines calls, so none arrives here.
  for (const char* op : {"PartitionedCall", "StatefulPartitionedCall", "BatchFunction"}) {
    r.add(op, Registry::kAnyInputs, [](Import&) -> Outlets { fail("it was not inlined"); });
  }
  for (const char* op : {"If", "StatelessIf"}) r.add(op, Registry::kAnyInputs, import_if);
  for (const char* op : {"Case", "StatelessCase"}) r.add(op, Registry::kAnyInputs, import_case);
  for (const char* op : {"While", "StatelessWhile"}) r.add(op, Registry::kAnyInputs, import_while);
  r.add("Assert", Registry::kAnyInputs, [](Import& node) {
    node.input(0);
    return node.add_as_is(make_op<ops::Assert>(node.attrs.integer("summarize", 3)));
  });
  register_dataflow(r);
  register_batching(r);
  register_cudnn(r);
  register_lists(r);
  register_recurrent(r);
}

}  // namespace tract::tf
