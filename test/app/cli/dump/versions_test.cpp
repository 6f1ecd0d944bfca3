// `dump --diff` and `dump --stats`.
#include "test/app/cli/models.h"

namespace tract::test {
namespace {

struct Version {
  std::string text() const {
    GraphText graph;
    Tensor filter = random_tensor({3, 3, 2, 4}, 1);
    filter.mutable_values<float>()[5] += nudge;
    graph.input("x", "1,8,8,2").constant("filter", filter);
    graph.node(conv, "Conv2D", {"x", "filter"},
               list_attribute("strides", {1, stride, stride, 1}) + text_attribute("padding", "SAME"));
    graph.node("act", activation, {conv});
    if (has_extra) graph.node("extra", "Abs", {"act"});
    return graph.node("y", "Neg", {has_extra ? "extra" : "act"}).text();
  }

  float nudge = 0;
  int64_t stride = 1;
  std::string conv = "conv", activation = "Relu";
  bool has_extra = false;
};

TEST_CASE("--diff shows each kind of change, and nothing else") {
  const auto [version, lines, counts] = GENERATE(table<Version, std::string, std::string>({
      {{}, "", "no difference in 5 nodes"},
      {{.nudge = 0.25}, "weights: 1 of 72 elements changed, by up to 0.25", "1 node changed; 4 unchanged"},
      {{.stride = 2}, "strides: [1,1,1,1] → [1,2,2,1]", "2 nodes whose shapes only follow"},
      {{.conv = "layer"}, "~ conv → layer Conv2D", "1 node renamed; 4 unchanged"},
      {{.activation = "Tanh"}, "op: Relu → Tanh", "1 node changed; 4 unchanged"},
      {{.has_extra = true}, "inputs: act → extra", "1 node added, 1 node changed; 4 unchanged"},
  }));
  const Scratch scratch;
  scratch.write("old.pbtxt", Version().text());
  scratch.write("new.pbtxt", version.text());
  const Outcome outcome = scratch.shell("tract old.pbtxt dump --diff new.pbtxt");
  CAPTURE(outcome.out);
  CHECK(outcome.exit_code == (lines.empty() ? 0 : 1));
  CHECK(mentions(outcome.out, lines));
  CHECK(mentions(outcome.out, counts));
  CHECK(json_of(scratch.shell("tract old.pbtxt dump --diff new.pbtxt --json"))["identical"] == lines.empty());
  CHECK(scratch.shell("tract old.pbtxt dump --diff new.pbtxt --cost").exit_code == 2);
}

TEST_CASE("--stats gives weights and activations, and warns of what f16 cannot hold") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "3").constant("w", floats({3}, {-100, 0, 400})).constant("epsilon", floats({}, {1e-12F}));
  graph.node("scaled", "Mul", {"x", "w"})
      .node("square", "Square", {"scaled"})
      .node("y", "AddV2", {"square", "epsilon"});
  scratch.write("m.pbtxt", graph.text());

  const nlohmann::json weights = json_of(scratch.shell("tract m.pbtxt dump --stats --json"));
  CHECK(weights["statistics"]["weights"][0]["name"] == "w");
  CHECK(weights["statistics"]["weights"][0]["mean"] == 100);
  CHECK(weights["statistics"]["activations"].empty());
  REQUIRE(weights["f16_warnings"].size() == 1);
  CHECK(mentions(weights["f16_warnings"][0], "'epsilon' would become zero"));

  const std::string text = scratch.shell("tract m.pbtxt dump --stats -i x=1,1,1").out;
  CHECK(mentions(text, "'square' would overflow f16, which ends at 65504: it reaches 1.6e+05"));
  CHECK_FALSE(mentions(text, "'scaled' would"));
}

}  // namespace
}  // namespace tract::test
