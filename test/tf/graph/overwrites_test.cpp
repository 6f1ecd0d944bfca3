// TensorFlow's Inplace ops change their input, so a graph that could see the change is refused.
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

TEST_CASE("an update in place is refused if its input may be read again") {
  GraphText graph;
  graph.input("x", "2")
      .constant("i", ints({1}, {0}))
      .constant("v", floats({1}, {10}))
      .node("own", "Neg", {"x"})
      .node("view", "Identity", {"own"})
      .node("y", "InplaceAdd", {"view", "i", "v"})
      .node("later", "AddV2", {"y", "own"})
      .node("early_view", "StopGradient", {"own"})
      .node("after_view", "InplaceAdd", {"own", "i", "v", "^early_view"})
      .node("through_view", "AddV2", {"after_view", "early_view"})
      .node("copy", "DeepCopy", {"own"})
      .node("of_copy", "InplaceAdd", {"copy", "i", "v"})
      .node("both", "AddV2", {"of_copy", "own"})
      .constant("kept", floats({2}, {0, 0}))
      .node("of_constant", "InplaceAdd", {"kept", "i", "x"});
  const Scratch scratch;
  scratch.write("m.pbtxt", graph.text());
  const auto run = [&](const std::string& output) {
    return scratch.shell("tract m.pbtxt run -i x:2,f32=1,2 --output-node " + output);
  };
  CHECK(run("y").out == "y f32[2]\n  9, -2\n");
  CHECK(run("both").out == "both f32[2]\n  8, -4\n");
  CHECK_THAT(run("later").err, ContainsSubstring("'own', which 'later' may read afterwards"));
  CHECK_THAT(run("through_view").err, ContainsSubstring("'early_view', which 'through_view' may read afterwards"));
  CHECK_THAT(run("of_constant").err, ContainsSubstring("'kept', which is kept for later use"));
  CHECK_THAT(run("y --output-node own").err, ContainsSubstring("overwrites the output 'own'"));
}
