#include "core/ops/build.h"
#include "core/ops/conv.h"
#include "core/passes/codegen/fused_layer.h"
#include "core/runtime/plan.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;

TEST_CASE("only layers with many others after them, and no shortcut, are sensitive") {
  const bool has_shortcuts = GENERATE(false, true);
  Graph graph;
  GraphBuilder b(graph);
  const Fact image(Type::F32, Dims{1, 8, 8, 4});
  Outlet x = graph.add_input("x", image);
  ops::Window window = ops::Window::plain(2);
  window.same = true;
  Outlets results;
  for (int layer = 0; layer < 12; ++layer) {
    x = results.emplace_back(
        b.add(make_op<ops::Conv>(window), {x, b.constant(test::random_tensor({3, 3, 4, 4}, layer))}));
  }
  graph.add_output("y", has_shortcuts ? ops::concat(b, results, 0) : x);

  const Plan plan(graph, {image}, {.codegen = codegen_passes()});
  int sensitive = 0;
  for (const NodeId id : plan.graph().order()) {
    if (const auto* layer = plan.graph().node(id).as<ops::FusedLayer>()) sensitive += layer->stages[0].is_sensitive;
  }
  CHECK(sensitive == (has_shortcuts ? 0 : 2));
}
