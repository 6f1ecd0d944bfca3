// Operators that run subgraphs.
#include "core/control/branch.h"
#include "core/control/loop.h"
#include "core/model/node_builder.h"
#include "core/ops/build.h"
#include "tf/lite/ops/import_subgraph.h"
#include "tf/lite/ops/registry.h"

namespace tract::lite {
namespace {

Ints required_bodies(const Operator& op, size_t count) {
  Ints bodies = bodies_of(op.stored);
  if (bodies.size() != count) fail("its options do not name its subgraphs");
  return bodies;
}

Outlets import_if(Operator& op) {
  const Outlet condition = op.scalar(0);
  Bodies bodies;
  for (const int64_t index : required_bodies(op, 2)) {
    bodies.push_back(std::make_shared<const Graph>(import_body(op, index)));
    if (bodies.back()->inputs().size() + 1 != op.input_count()) fail("its inputs do not match subgraph {}", index);
  }
  Outlets inputs = op.inputs(op.input_count());
  inputs[0] = condition;
  return op.add_all(make_op<ops::Branch>(ops::Branch::Kind::If, std::move(bodies)), inputs);
}

Outlets import_while(Operator& op) {
  const Ints bodies = required_bodies(op, 2);
  Graph condition = import_body(op, bodies[0]);
  if (condition.outputs().size() != 1) fail("its condition does not have one output");
  // A loop takes any vector with elements for true, so a flag of shape [1] has to become a scalar.
  NodeBuilder builder(condition, op.origin());
  const NamedOutlet flag = condition.outputs()[0];
  const fb::SubGraph& stored = op.subgraph.container.subgraph(bodies[0]);
  if (length_of(tensor_at(stored, stored.outputs()->Get(0)).shape()) > 0)
    condition.set_outputs({{flag.name, ops::reshape(builder, flag.outlet, {})}});
  return ops::add_loop(op, std::move(condition), import_body(op, bodies[1]), op.inputs(op.input_count()));
}

}  // namespace

void register_control(Registry& r) {
  r.add("IF", import_if);
  r.add("WHILE", import_while);
  r.add("STABLEHLO_COMPOSITE",
        [](Operator& op) { return inline_subgraph(op, required_bodies(op, 1)[0], op.inputs(op.input_count())); });
}

}  // namespace tract::lite
