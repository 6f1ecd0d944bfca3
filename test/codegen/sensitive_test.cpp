#include "core/ops/build.h"
#include "core/ops/conv.h"
#include "core/passes/codegen/fused_layer.h"
#include "core/runtime/plan.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;

TEST_CASE("only layers with many others after them, and no shortcut, are sensitive") {
  enum class Shortcuts { None, ToTheOutput, AroundEachLayer };
  const auto shortcuts = GENERATE(Shortcuts::None, Shortcuts::ToTheOutput, Shortcuts::AroundEachLayer);
  Graph graph;
  GraphBuilder b(graph);
  const Fact image(Type::F32, Dims{1, 8, 8, 4});
  Outlet x = graph.add_input("x", image);
  ops::Window window = ops::Window::plain(2);
  window.same = true;
  Outlets results;
  for (int layer = 0; layer < 12; ++layer) {
    const Outlet y = b.add(make_op<ops::Conv>(window), {x, b.constant(test::random_tensor({3, 3, 4, 4}, layer))});
    x = results.emplace_back(shortcuts == Shortcuts::AroundEachLayer ? ops::binary(b, ops::BinaryFn::Add, x, y) : y);
  }
  graph.add_output("y", shortcuts == Shortcuts::ToTheOutput ? ops::concat(b, results, 0) : x);

  const Plan plan(graph, {image}, {.codegen = codegen_passes()});
  int sensitive = 0;
  for (const NodeId id : plan.graph().order()) {
    if (const auto* layer = plan.graph().node(id).as<ops::FusedLayer>()) sensitive += layer->stages[0].is_sensitive;
  }
  CHECK(sensitive == (shortcuts == Shortcuts::None ? 2 : 0));
}
