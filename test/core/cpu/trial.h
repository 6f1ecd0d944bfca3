#pragma once

#include "core/cpu/lowering/lowering.h"
#include "core/runtime/plan.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

namespace tract::test {

/// A graph with its inputs, to be run both plainly and lowered.
struct Trial {
  Outlet input(const Shape& shape, Type type = Type::F32) {
    values.push_back(random_tensor(shape, values.size() + 1, -2, 2, type));
    facts.push_back(Fact::like(values.back()));
    return graph.add_input("x" + std::to_string(values.size()), facts.back());
  }

  /// Requires the plain answers, and gives how many ops of that name the lowered graph has.
  size_t run(const Outlets& outputs, const std::string& op = "FusedElementwise") {
    for (const Outlet output : outputs) graph.add_output("y" + std::to_string(graph.outputs().size()), output);
    Session session(2);
    State plain(std::make_shared<const Plan>(graph, facts, PlanOptions{.plain = true}), session);
    State fast(std::make_shared<const Plan>(graph, facts, PlanOptions{.codegen = passes}), session);
    const Tensors &want = plain.run(values), &got = fast.run(values);
    for (size_t i = 0; i < want.size(); ++i) REQUIRE(difference(got[i], want[i], tolerance) == "");
    size_t count = 0;
    steps = 0;
    for (const NodeId id : fast.plan().graph().order()) {
      const Node& node = fast.plan().graph().node(id);
      count += node.op->name() == op;
      steps += !node.inputs.empty() && !node.op->is_view();
    }
    return count;
  }

  std::vector<Pass> passes = codegen_passes();
  Tolerance tolerance;
  Graph graph;
  GraphBuilder b{graph};
  Tensors values;
  Facts facts;
  size_t steps = 0;
};

}  // namespace tract::test
