// Models that share no inner name, as a conversion and its original do.
#include <fmt/core.h>

#include "test/app/cli/models.h"

namespace tract::test {
namespace {

constexpr int kLayers = 4, kFaulty = 2;

Tensor filter_of(int layer) { return random_tensor({3, 3, 4, 4}, layer, -0.4, 0.4); }
Tensor bias_of(int layer) { return random_tensor({4}, 10 + layer, 0, 0.3); }

Tensor scaled(const Tensor& tensor, float factor) {
  Tensor result = tensor.clone();
  for (float& value : result.mutable_values<float>()) value *= factor;
  return result;
}

// Each layer is a convolution, a scale, a bias and a Relu, with the channels last.
std::string original() {
  GraphText graph;
  graph.input("image", "1,8,6,4").constant("half", floats({}, {0.5})).constant("space", ints({2}, {1, 2}));
  std::string last = "image";
  for (int layer = 1; layer <= kLayers; ++layer) {
    const std::string scope = fmt::format("layer{}/", layer);
    graph.constant(scope + "filter", filter_of(layer)).constant(scope + "offset", bias_of(layer));
    graph.node(scope + "conv", "Conv2D", {last, scope + "filter"},
               list_attribute("strides", {1, 1, 1, 1}) + text_attribute("padding", "SAME"));
    graph.node(scope + "scale", "Mul", {scope + "conv", "half"});
    graph.node(scope + "bias", "BiasAdd", {scope + "scale", scope + "offset"});
    graph.node(last = scope + "relu", "Relu", {scope + "bias"});
  }
  return graph.node("features", "Mean", {last, "space"}).text();
}

// What may go wrong in the layer `kFaulty`.
struct Fault {
  Tensor filter = filter_of(kFaulty);
  Ints padding = {1, 1, 1, 1};
  int64_t stride = 1;
  std::string activation = "Relu";
};

// The same with the channels first, the scales folded into the filters, and numbers for names.
std::string converted(const Fault& fault = {}) {
  GraphText graph;
  graph.input("in", "1,8,6,4").constant("order", ints({4}, {0, 3, 1, 2})).node("first", "Transpose", {"in", "order"});
  const std::string nchw = text_attribute("data_format", "NCHW");
  std::string last = "first";
  for (int layer = 1; layer <= kLayers; ++layer) {
    const Fault own = layer == kFaulty ? fault : Fault{filter_of(layer)};
    const auto name = [&](int step) { return fmt::format("n{}{}", layer, step); };
    Ints padding = {0, 0, 0, 0};
    padding.insert(padding.end(), own.padding.begin(), own.padding.end());
    graph.constant(name(0), scaled(own.filter, 0.5)).constant(name(1), bias_of(layer));
    graph.node(name(2), "Conv2D", {last, name(0)},
               nchw + list_attribute("strides", {1, 1, own.stride, own.stride}) +
                   text_attribute("padding", "EXPLICIT") + list_attribute("explicit_paddings", padding));
    graph.node(name(3), "BiasAdd", {name(2), name(1)}, nchw).node(last = name(4), own.activation, {name(3)});
  }
  return graph.constant("axes", ints({2}, {2, 3})).node("out", "Mean", {last, "axes"}).text();
}

struct Converted : Scratch {
  explicit Converted(const Fault& fault = {}) {
    write("a.pbtxt", original());
    write("b.pbtxt", converted(fault));
  }
  Outcome compare(const std::string& flags) const { return shell("tract a.pbtxt compare --model b.pbtxt " + flags); }
};

Tensor with_input_channels_swapped(const Tensor& filter) {
  Tensor result = filter.clone();
  for (int64_t tap = 0; tap < 9; ++tap) {
    copy_elements(result, 16 * tap, filter, 16 * tap + 8, 4);
    copy_elements(result, 16 * tap + 8, filter, 16 * tap, 4);
  }
  return result;
}

TEST_CASE("a right conversion passes, and its tensors pair through names and layouts") {
  const Converted models;
  const Outcome outcome = models.compare("--json --reduce piece");
  CHECK(outcome.exit_code == 0);
  CHECK_FALSE(models.has("piece"));
  const nlohmann::json report = json_of(outcome);
  CHECK(report["paired"]["other"] == R"({"tensors":13,"paired_tensors":13,"products":4,"paired_products":4})"_json);
  std::map<std::string, std::string> partners;
  for (const auto& layer : report["layers"]) partners[layer["other"]["name"]] = layer["name"];
  CHECK(partners["n32"] == "layer3/scale");
  CHECK(partners["n34"] == "layer3/relu");
}

TEST_CASE("a fault is named in both models with its cause, and reduced") {
  const auto [fault, ours, theirs, cause] = GENERATE(table<Fault, std::string, std::string, std::string>({
      {{.filter = scaled(filter_of(kFaulty), 1.25)}, "layer2/scale", "n22", "in 'b.pbtxt' are 1.25 times those"},
      {{.filter = with_input_channels_swapped(filter_of(kFaulty))},
       "layer2/scale",
       "n22",
       "input channels are swapped"},
      {{.padding = {0, 2, 0, 2}}, "layer2/scale", "n22", "[1+1,1+1] in 'a.pbtxt' and [0+2,0+2] in 'b.pbtxt'"},
      {{.stride = 2}, "layer2/conv", "n22", "the stride of the Conv is [1,1] in 'a.pbtxt' and [2,2]"},
      {{.activation = "Elu"}, "layer2/relu", "n24", "'a.pbtxt' has Relu where 'b.pbtxt' has Elu"},
      {{.activation = "Identity"}, "layer2/relu", "n24", "'a.pbtxt' has Relu where 'b.pbtxt' has nothing"},
  }));
  const Converted models(fault);
  const Outcome outcome = models.compare("--json --reduce piece --junit r.xml");
  CAPTURE(outcome.err);
  REQUIRE(outcome.exit_code == 1);
  const nlohmann::json first = json_of(outcome)["first_divergence"];
  CHECK(first["name"] == ours);
  CHECK(first["other"]["name"] == theirs);
  CHECK(mentions(outcome.err, cause));
  CHECK(mentions(models.read("r.xml"), R"(failures="1" errors="0")"));

  CHECK(json_of(outcome)["reduced"]["nodes"].size() <= 2);
  for (const std::string folder : {"piece", "piece/other"}) {
    const Outcome piece = models.shell(fmt::format("cd {} && tract model.pb compare --npz reference.npz", folder));
    CHECK(piece.exit_code == 1);
    CHECK(mentions(piece.out, "compared 1 output"));
  }
  const Outcome reversed = models.shell("tract b.pbtxt compare --model a.pbtxt --json");
  CHECK(json_of(reversed)["first_divergence"]["name"] == theirs);
  CHECK(json_of(reversed)["first_divergence"]["other"]["name"] == ours);
}

TEST_CASE("the axis that makes a 1-D convolution a 2-D one is not taken for the cause") {
  const auto along = [](bool height, float gain) {
    const int64_t rows = height ? 6 : 1, taps = height ? 3 : 1;
    GraphText graph;
    graph.input("x", "1,6,4").constant("picture", ints({4}, {1, rows, 6 / rows, 4}));
    graph.constant("filter", scaled(random_tensor({taps, 3 / taps, 4, 4}, 1), gain));
    graph.node("lifted", "Reshape", {"x", "picture"});
    graph.node("conv", "Conv2D", {"lifted", "filter"},
               list_attribute("strides", {1, 1, 1, 1}) + text_attribute("padding", "SAME"));
    return graph.constant("signal", ints({3}, {1, 6, 4})).node("y", "Reshape", {"conv", "signal"}).text();
  };
  const Scratch folder;
  folder.write("a.pbtxt", along(true, 1));
  folder.write("b.pbtxt", along(false, 2));
  CHECK(mentions(folder.shell("tract a.pbtxt compare --model b.pbtxt").err, "in 'b.pbtxt' are 2 times those"));
}

TEST_CASE("after a fault, the later layers still pair and agree") {
  const Converted models({.filter = scaled(filter_of(kFaulty), 1.25)});
  const auto failing = [&](const std::string& flags) {
    const nlohmann::json report = json_of(models.compare("--json " + flags));
    CHECK(report["paired"]["other"]["paired_products"] == kLayers);
    return std::ranges::count_if(report["nodes"], [](const auto& node) { return node["passed"] == false; });
  };
  CHECK(failing("") == 1);
  CHECK(failing("--cumulative") == 10);
}

// Two outputs that only their weights tell apart.
std::string two_heads(const std::string& first, const std::string& second, const std::string& second_op = "MatMul") {
  GraphText graph;
  graph.input("x", "4,4").constant("w1", random_tensor({4, 4}, 1)).constant("w2", random_tensor({4, 4}, 2));
  return graph.node(first, "MatMul", {"x", "w1"}).node(second, second_op, {"x", "w2"}).text();
}

TEST_CASE("outputs are paired neither by position nor by their values") {
  const Scratch scratch;
  scratch.write("a.pbtxt", two_heads("boxes", "scores"));
  const std::string compare = "tract a.pbtxt compare --model b.pbtxt ";

  scratch.write("b.pbtxt", two_heads("scores", "boxes"));
  const Outcome swapped = scratch.shell(compare);
  CHECK(swapped.exit_code == 1);
  CHECK(mentions(swapped.err, "outputs are swapped: 'boxes' holds what 'b.pbtxt' gives as 'scores'"));

  scratch.write("b.pbtxt", two_heads("p", "q"));
  const Outcome ambiguous = scratch.shell(compare);
  CHECK(ambiguous.exit_code == 2);
  CHECK(mentions(ambiguous.err, "--pair"));
  CHECK(scratch.shell(compare + "--pair boxes=p").exit_code == 0);
  CHECK(scratch.shell(compare + "--pair boxes=q").exit_code == 1);
  CHECK(scratch.shell(compare + "--pair boxes=p --pair w1=w1").exit_code == 2);
  CHECK(scratch.shell(compare + "--pair scores=q --output-node scores").exit_code == 0);

  scratch.write("a.pbtxt", two_heads("boxes", "scores", "Mul"));
  scratch.write("b.pbtxt", two_heads("q", "p", "Mul"));
  const Outcome by_structure = scratch.shell(compare);
  CHECK(by_structure.exit_code == 0);
  CHECK(mentions(by_structure.out, "'boxes' and 'q' are paired by the ops next to them"));
}

TEST_CASE("inputs of one shape are not paired by position") {
  const Scratch scratch;
  scratch.write("a.pbtxt", GraphText().input("a", "4").input("b", "4").node("y", "Sub", {"a", "b"}).text());
  scratch.write("b.pbtxt", GraphText().input("p", "4").input("q", "4").node("y", "Sub", {"q", "p"}).text());
  CHECK(scratch.shell("tract a.pbtxt compare --model b.pbtxt").exit_code == 2);
  CHECK(scratch.shell("tract a.pbtxt compare --model b.pbtxt --pair a=q -i a=1,2,3,4 -R").exit_code == 0);
}

TEST_CASE("a tensor of a recorded reference is reduced too") {
  const Scratch scratch;
  scratch.write("m.pbtxt", dense_model());
  REQUIRE(scratch.shell("tract m.pbtxt compare --stage type -i 2,4,f32 -R --save-reference r.npz").exit_code == 0);
  scratch.write("m.pbtxt", dense_model(3, 0.5));
  const Outcome outcome = scratch.shell("tract m.pbtxt compare --npz r.npz --reduce . --json");
  CHECK(json_of(outcome)["reduced"]["nodes"] == R"([{"name":"dense2","op":"MatMul"}])"_json);
  CHECK(scratch.shell("tract model.pb compare --npz reference.npz").exit_code == 1);
  CHECK(scratch.shell("tract model.pb compare --npz reference.npz --reduce .").exit_code == 2);
}

TEST_CASE("a flatten in another order is told from other weights") {
  const Outcome outcome = Scratch().shell(
      fmt::format("cd '{}' && tract digits.pb compare --model digits_port.onnx --json", source_path("docs/examples")));
  const nlohmann::json first = json_of(outcome)["first_divergence"];
  CHECK(first["other"]["name"] == "fc");
  CHECK(first["cause"]["kind"] == "channels");
}

TEST_CASE("the page opens at the first divergence", "[.browser]") {
  if (Scratch().shell("command -v chromium").exit_code != 0)
    FAIL((std::getenv("TRACT_TEST_REQUIRE_BROWSER") ? "Chromium is required" : "Skipped: Chromium is not installed"));
  const Converted models({.activation = "Elu"});
  REQUIRE(models.compare("-q --html e.html").exit_code == 1);
  const std::string page = models
                               .shell(
                                   "timeout 120 chromium --headless --no-sandbox --disable-gpu "
                                   "--disable-background-networking --user-data-dir=profile --dump-dom e.html")
                               .out;
  const size_t start = page.find("<aside");
  const std::string panel = page.substr(start, page.find("</aside>") - start);
  CHECK(mentions(panel, "<h1 class=\"\">layer2/relu</h1>"));
  CHECK(mentions(panel, "Likely cause: 'a.pbtxt' has Relu"));
  CHECK(panel.find("class=\"histogram\"") < panel.rfind("class=\"histogram\""));
  CHECK(mentions(page, "--tint: #f43f1e"));
  CHECK(mentions(page, "--tint: #16a34a"));
}

}  // namespace
}  // namespace tract::test
