#include <cmath>

#include "app/cli/optimize/report.h"
#include "app/cli/render/json.h"
#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using app::Json;

namespace {

// y = relu(x * w * scale), with clutter.
GraphText layer() {
  GraphText graph;
  graph.input("x", "?,3")
      .constant("w", random_tensor({3, 4}, 1))
      .constant("scale", random_tensor({4}, 2))
      .node("read", "Identity", {"x"})
      .node("product", "MatMul", {"read", "w"})
      .node("scaled", "Mul", {"product", "scale"})
      .node("y", "Relu", {"scaled"});
  return graph;
}

struct ScratchModel : Scratch {
  explicit ScratchModel(const GraphText& graph) { write("m.pbtxt", graph.text()); }

  Json json(const std::string& arguments) const { return Json::parse(shell("tract --json " + arguments).out); }

  /// The report of a verified export to out.pbtxt.
  Json exported(const std::string& options = {}) const {
    const Json report = json("m.pbtxt optimize -o out.pbtxt " + options);
    INFO(report.dump());
    REQUIRE(report["verification"]["status"] == "verified");
    return report;
  }

  bool wrote(const std::string& text) const { return read("out.pbtxt").find(text) != std::string::npos; }
};

}  // namespace

TEST_CASE("optimize reports what it did, and writes the same bytes each time") {
  const ScratchModel model(layer());
  const Json report = model.exported("-v");
  CHECK(report["before"]["nodes"] == 7);
  CHECK(report["after"]["nodes"] == 4);
  CHECK(report["before"]["parameters"] == 16);
  CHECK(report["after"]["parameters"] == 12);
  CHECK(report["after"]["file_bytes"] == model.read("out.pbtxt").size());
  CHECK(report["passes"][0]["rewrites"]["drop_identity"] == 1);
  CHECK(report["steps"][0]["node"] == "read");
  CHECK(model.json("out.pbtxt analyse")["outputs"] == model.json("m.pbtxt analyse")["outputs"]);

  model.shell("tract m.pbtxt optimize -o a.pb && tract m.pbtxt optimize --threads 1 --seed 3 -o b.pb");
  CHECK(model.read("a.pb") == model.read("b.pb"));
  CHECK(model.json("a.pb run -R").contains("outputs"));
}

TEST_CASE("-v says why a near match was declined") {
  const Outcome outcome =
      ScratchModel(layer()).shell("tract m.pbtxt --output-node y --output-node product optimize -v");
  CHECK_THAT(outcome.out, ContainsSubstring("declined fold_scale_into_weights at 'scaled': the product is also"));
}

TEST_CASE("a graph that differs leaves the old file untouched") {
  const ScratchModel model(layer());
  model.write("out.pb", "old");
  const Outcome outcome = model.shell("tract m.pbtxt -i x:64,3 optimize --approx exact -o out.pb");
  CHECK(outcome.exit_code == 1);
  CHECK(model.read("out.pb") == "old");
}

TEST_CASE("optimize refuses what it cannot honour") {
  const ScratchModel model(layer());
  model.shell("ln -s m.pbtxt link.pbtxt");
  for (const std::string options :
       {"-o link.pbtxt", "--pass type", "--format text", "--format xml -o a", "--pulse 2"}) {
    INFO(options);
    CHECK(model.shell("tract m.pbtxt optimize " + options).exit_code == 2);
  }
  CHECK(model.read("m.pbtxt") == layer().text());
}

TEST_CASE("the ends keep the names that they were asked by") {
  const ScratchModel model(layer()
                               .input("unused", "2")
                               .constant("axis", ints({}, {1}))
                               .node("halves", "Split", {"axis", "y"}, int_attribute("num_split", 2))
                               .node("z", "Exp", {"halves:1"})
                               .node("same", "Identity", {"x"}));
  const std::string ends = GENERATE("--input-node unused --output-node halves:1 --output-node same --output-node w",
                                    "--input-node halves:1 --output-node z",
                                    "--input-node halves:1 --output-node z --output-node halves --output-node x",
                                    "--output-node halves:0 --output-node halves:1 --output-node z");
  INFO(ends);
  model.exported(ends);
  write_npz(model.path("in.npz"), {{"x", random_tensor({5, 3}, 1)}, {"halves:1", random_tensor({5, 2}, 2)}});
  const std::string run = " " + ends + " run --input-from-npz in.npz ";
  REQUIRE(model.shell("tract m.pbtxt" + run + "--save-outputs want.npz").exit_code == 0);
  const Outcome outcome = model.shell("tract out.pbtxt" + run + "--assert-output-bundle want.npz");
  INFO(outcome.err);
  CHECK(outcome.exit_code == 0);
}

TEST_CASE("an unknown op passes through, and the export is not called verified") {
  const ScratchModel model(layer()
                               .node("custom", "Mystery", {"y"}, text_attribute("mode", "odd"))
                               .node("z", "Exp", {"custom:1"}, type_attribute("T", Type::F64))
                               .node("copy", "Identity", {"custom"}, type_attribute("T", Type::U16)));
  const Json report = model.json("m.pbtxt optimize -o out.pbtxt");
  CHECK(report["verification"]["status"] == "not verified");
  for (const char* text : {"op: \"Mystery\"", "s: \"odd\"", "input: \"custom:1\"", "DT_DOUBLE", "DT_UINT16"})
    CHECK(model.wrote(text));
  CHECK(model.shell("tract m.pbtxt optimize --require-verified -o other.pb").exit_code == 1);
  CHECK(!model.has("other.pb"));
}

TEST_CASE("an optional input stays one, unless it is fixed") {
  const ScratchModel model(layer()
                               .constant("one", floats({}, {1}))
                               .node("gain", "PlaceholderWithDefault", {"one"},
                                     type_attribute("dtype", Type::F32) + attribute("shape", "shape {}"))
                               .node("z", "Mul", {"y", "gain"}));
  write_npz(model.path("in.npz"), {{"x", random_tensor({5, 3}, 1)}, {"gain", floats({}, {3})}});
  model.exported("--input-from-npz in.npz");
  CHECK(model.wrote("PlaceholderWithDefault"));
  model.exported("--fix gain=1");
  CHECK(!model.wrote("gain"));
}

TEST_CASE("a node that was spelt out on import is written whole") {
  const ScratchModel model(layer().input("a", "?,4").input("b", "?,4").node("sum", "AddN", {"y", "a", "b", "a"}));
  CHECK(model.exported()["after"]["nodes"] == 7);
  CHECK(model.wrote("AddN"));
}

TEST_CASE("symbolic sizes are computed from the inputs' shapes") {
  const ScratchModel model(GraphText()
                               .input("x", "?,?")
                               .constant("three", ints({}, {3}))
                               .node("shape", "Shape", {"x"})
                               .node("size", "Size", {"x"})
                               .node("thirds", "FloorDiv", {"shape", "three"})
                               .node("least", "Minimum", {"thirds", "size"})
                               .node("y", "Sub", {"least", "three"}));
  model.exported("-i x:N,2*S+1");
  CHECK(model.json("out.pbtxt run -R -i x:7,13")["outputs"][0]["values"] == Json{-1, 1});
}

TEST_CASE("an empty integer input of open size has no elements to follow") {
  const ScratchModel model(
      GraphText().input("x", "?,0", Type::I32).constant("to", ints({2}, {3, 0})).node("y", "BroadcastTo", {"x", "to"}));
  const Json report = model.json("m.pbtxt optimize -o out.pbtxt");
  CHECK(report["outputs"][0]["shape"] == Json{3, 0});
  CHECK(report["verification"]["status"] == "not verified");
}

TEST_CASE("a tie that rounding decides is no difference") {
  // Both columns are the same sum, until the scale is folded into the weights.
  const ScratchModel model(GraphText()
                               .input("x", "400,1")
                               .constant("w", floats({1, 2}, {0.3F, 0.7F}))
                               .constant("scale", floats({2}, {0.7F, 0.3F}))
                               .constant("axis", ints({}, {1}))
                               .node("product", "MatMul", {"x", "w"})
                               .node("scores", "Mul", {"product", "scale"})
                               .node("odds", "Exp", {"scores"})
                               .node("best", "ArgMax", {"odds", "axis"}));
  CHECK(model.exported()["verification"]["outputs"][0]["elements_within_noise"] > 0);
}

TEST_CASE("a change of hue keeps the three axes that TensorFlow asks for") {
  GraphText graph;
  graph.input("x", "6,3").constant("picture_shape", ints({3}, {2, 3, 3})).constant("flat_shape", ints({1}, {18}));
  graph.constant("delta", floats({}, {0.1F})).node("picture", "Reshape", {"x", "picture_shape"});
  graph.node("turned", "AdjustHue", {"picture", "delta"}).node("y", "Reshape", {"turned", "flat_shape"});
  const Outcome outcome =
      ScratchModel(graph).shell("tract m.pbtxt optimize -q -o o.pb && tract o.pb --op-name AdjustHue");
  CHECK_THAT(outcome.out, ContainsSubstring("f32[2,3,3]"));
}

TEST_CASE("the reason for declining a rewrite stays text") {
  app::OptimizeReport report;
  report.shows_steps = true;
  report.set_steps({{{"control_flow", "hoist", "loop", "at '\x1b[2J'"}}});
  CHECK_THAT(report.text({}), ContainsSubstring("declined hoist") && !ContainsSubstring("\x1b"));
}
