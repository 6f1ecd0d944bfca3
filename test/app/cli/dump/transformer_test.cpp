// What makes a model with many layers and open dims readable: the legend, --depth, profiles and assumed sizes.
#include "app/cli/render/text_layout.h"
#include "core/base/error.h"
#include "core/base/parse.h"
#include "test/app/cli/models.h"

using namespace tract;
using namespace tract::test;

namespace {

// Each layer adds the mask, and reshapes by the batch of the ids, as attention does.
std::string masked_layers(int layers, int64_t positions = 300) {
  GraphText graph;
  graph.input("input_ids", "?,?,4").input("attention_mask", "?,?,1");
  graph.constant("zero", ints({}, {0})).constant("one", ints({}, {1})).constant("rest", ints({}, {-1}));
  graph.constant("four", ints({}, {4})).constant("table", random_tensor({positions, 4}, 9));
  graph.node("shape", "Shape", {"input_ids"}).node("batch", "GatherV2", {"shape", "zero", "zero"});
  graph.node("target", "Pack", {"batch", "rest", "four"}, int_attribute("N", 3));
  graph.node("length", "GatherV2", {"shape", "one", "zero"})
      .node("net/embed/range", "Range", {"zero", "length", "one"});
  graph.node("net/embed/rows", "GatherV2", {"table", "net/embed/range", "zero"});
  graph.node("pooled", "Sum", {"attention_mask", "one"}, flag("keep_dims"));
  std::string last = "net/embed/add";
  graph.node(last, "AddV2", {"input_ids", "net/embed/rows"});
  for (int layer = 0; layer < layers; ++layer) {
    const std::string scope = "net/layer." + std::to_string(layer) + "/";
    graph.node(scope + "mix/masked", "AddV2", {last, "pooled"});
    graph.node(scope + "mix/merged", "Reshape", {scope + "mix/masked", "target"});
    graph.constant(scope + "dense/w", random_tensor({4, 4}, layer + 1));
    graph.node(scope + "dense/product", "BatchMatMulV2", {scope + "mix/merged", scope + "dense/w"});
    graph.node(scope + "dense/squash", "Tanh", {scope + "dense/product"});
    graph.node(scope + "sum", "AddV2", {scope + "dense/squash", last});
    last = scope + "sum";
  }
  return graph.node("y", "AddV2", {last, "attention_mask"}).text();
}

struct Layers : Scratch {
  explicit Layers(int layers, int64_t positions = 300) { write("m.pbtxt", masked_layers(layers, positions)); }
  Outcome tract(const std::string& words) const { return shell("tract m.pbtxt " + words); }
  nlohmann::json json(const std::string& words) const { return json_of(tract(words + " --json")); }
};

}  // namespace

TEST_CASE("dims stay short through any number of layers, and the legend gives their true sizes") {
  const Layers model(30);
  const nlohmann::json document = model.json("analyse --strict");
  CHECK(document["unresolved"] == 0);
  CHECK(document["legend"].size() <= 4);
  for (const auto& node : document["nodes"]) {
    for (const auto& dim : node["outputs"][0]["shape"]) {
      CAPTURE(node["name"]);
      CHECK(dim.dump().size() <= 42);
      CHECK_FALSE(mentions(dim.dump(), "broadcast"));
    }
  }
  CHECK(mentions(model.tract("dump").out, "D1 = broadcast(input_ids_0,attention_mask_0)"));
  CHECK(mentions(model.tract("dump --node-name net/layer.3/sum").out, "D2 = D1/input_ids_0"));

  // One layer even takes a mask with more rows than the ids have.
  const Layers one(1);
  const nlohmann::json open = one.json("dump -s");
  for (const auto& [b, s, m, t] : {std::array{2, 3, 2, 3}, {2, 3, 1, 1}, {1, 1, 3, 1}, {2, 0, 1, 1}, {1, 1, 1, 5}}) {
    Bindings sizes = {{"input_ids_0", b}, {"input_ids_1", s}, {"attention_mask_0", m}, {"attention_mask_1", t}};
    const std::string specs = fmt::format("run -R -i input_ids:{},{},4 -i attention_mask:{},{},1", b, s, m, t);
    for (const auto& [symbol, definition] : open["legend"].items())
      sizes[symbol] = *Dim::parse(definition.get<std::string>()).bind(sizes).integer();
    const nlohmann::json shape = one.json(specs)["outputs"][0]["shape"];
    for (const int axis : {0, 1})
      CHECK(Dim::parse(open["outputs"][0]["shape"][axis].get<std::string>()).bind(sizes).integer() ==
            int64_t(shape[axis]));
  }
}

TEST_CASE("analyse proposes the specs that equate dims, and they leave no legend") {
  const Layers model(3);
  const std::string options = model.json("analyse")["equal_dims"];
  CHECK(options == "-i input_ids:B,S,4,f32 -i attention_mask:B,S,1,f32");
  CHECK(mentions(model.tract("analyse").out, options));
  const nlohmann::json simpler = model.json("analyse " + options);
  CHECK(simpler["legend"].empty());
  CHECK(simpler["equal_dims"].is_null());
  CHECK(simpler["outputs"][0]["shape"] == nlohmann::json{"B", "S", 4});
}

TEST_CASE("a legend's symbols avoid the user's, and name whatever is long") {
  const Layers model(1);
  CHECK_FALSE(model.json("dump -i input_ids:D1,S,4")["legend"].contains("D1"));
  const std::string name(45, 'n');
  CHECK(model.json("dump -i input_ids:1," + name + ",4 -i attention_mask:1,1,1")["legend"] ==
        nlohmann::json{{"D1", name}});
}

TEST_CASE("all open dims are named at once, in a command that runs") {
  const Layers model(2, 40);  // too few positions for the usual length
  for (const std::string words : {"run -R", "dump --profile", "run -R -i attention_mask:1,7,1=1"}) {
    const Outcome refused = model.tract(words);
    CAPTURE(words, refused.err);
    REQUIRE(refused.exit_code == 3);
    CHECK(model.shell(refused.err.substr(refused.err.find("tract m.pbtxt"))).exit_code == 0);
  }
  CHECK(mentions(model.tract("run -R").err, "attention_mask_1, input_ids_1"));
  CHECK(model.shell(model.json("dump")["run_command"]).exit_code == 0);
}

TEST_CASE("--depth folds scopes and like layers, with their totals") {
  const Layers model(12);
  const std::string text = model.tract("dump --depth 3").out;
  CAPTURE(text);
  CHECK(mentions(text, "layer.0 … 11 ×12"));
  CHECK(mentions(text, "input_ids_1=256"));
  CHECK(split(text, '\n').size() < 30);
  for (const std::string& line : split(text, '\n')) CHECK(app::display_width(line) <= 120);
  CHECK_FALSE(mentions(model.tract("dump --depth 1").out, "layer."));
  CHECK(mentions(model.tract("dump --depth 2 -v").out, "layer.7"));
  CHECK_FALSE(mentions(model.tract("dump --depth 2 --node-name 'net/layer.3/*'").out, "embed"));

  const nlohmann::json document = model.json("dump --depth 2 --set input_ids_1=10");
  CHECK_FALSE(document.contains("nodes"));
  CHECK(document["assumed_sizes"]["input_ids_0"] == 1);
  const auto net = *std::ranges::find(document["scopes"], "net", [](const auto& part) { return part["name"]; });
  CHECK(net["parameters"] == 300 * 4 + 12 * 16);
  CHECK(net["multiply_adds"] == 12 * 10 * 16);
  REQUIRE(net["parts"].size() == 13);
  CHECK(net["parts"][5]["name"] == "net/layer.4");
  CHECK(net["parts"][5]["parameters"] == 16);
  CHECK(net["parts"][5]["parts"].empty());

  for (const std::string words : {"--depth 0", "--depth 2 -s", "--depth 2 --const"})
    CHECK(model.tract("dump " + words).exit_code == 2);
}

TEST_CASE("a profile lists the slowest first, and its scopes add up") {
  const Layers model(12);
  const std::string sizes = " -i input_ids:1,50,4 -i attention_mask:1,50,1";
  const std::string text = model.tract("bench --max-time 20 --profile -v" + sizes).out;
  CAPTURE(text);
  CHECK(mentions(text, "GFLOP/s  scope"));
  double last = 100;
  int nodes = 0;
  for (const std::string& line : split(text.substr(text.find("GFLOP/s  node")), '\n')) {
    if (line.empty()) break;
    if (!mentions(line, "%")) continue;
    const double share = std::stod(line.substr(line.find('%') - 5));
    CHECK(share <= last);
    last = share;
    ++nodes;
  }
  CHECK(nodes > 12);

  const nlohmann::json profile = model.json("bench --max-time 20 --profile" + sizes)["profile"];
  double inside = 0;
  for (const auto& node : profile["nodes"])
    inside += node["name"].get<std::string>().starts_with("net/") ? double(node["time_ms"]) : 0;
  REQUIRE(profile["scopes"].size() == 1);
  CHECK(double(profile["scopes"][0]["time_ms"]) == Approx(inside));
}

TEST_CASE("one input is reshaped by the batch of another, also an empty one") {
  const Scratch scratch;
  GraphText graph;
  graph.input("a", "?").input("h", "?,6").constant("rest", ints({1}, {-1})).constant("zero", ints({}, {0}));
  graph.node("shape", "Shape", {"a"}).node("target", "ConcatV2", {"shape", "rest", "zero"}, int_attribute("N", 2));
  scratch.write("m.pbtxt", graph.node("y", "Reshape", {"h", "target"}).text());
  CHECK(json_of(scratch.shell("tract m.pbtxt analyse --json"))["equal_dims"] == "-i a:B,f32 -i h:B,6,f32");
  write_arrays(scratch.path("in.npz"), {{"a", Tensor(Type::F32, {0})}, {"h", Tensor(Type::F32, {0, 6})}});
  const Outcome empty = scratch.shell("tract m.pbtxt run --input-from-npz in.npz --json");
  CHECK(json_of(empty)["outputs"][0]["shape"] == nlohmann::json{0, 6});
}

TEST_CASE("a variable shows its own type and shape") {
  const Scratch scratch;
  const std::string declared = type_attribute("dtype", Type::F32);
  scratch.write("m.pbtxt", GraphText()
                               .node("v", "VarHandleOp", {}, declared + attribute("shape", "shape { dim { size: 3 } }"))
                               .node("y", "ReadVariableOp", {"v"}, declared)
                               .text());
  const std::string text = scratch.shell("tract m.pbtxt dump --const").out;
  CHECK_FALSE(mentions(text, "variant"));
  const nlohmann::json output = json_of(scratch.shell("tract m.pbtxt dump --json"))["nodes"][0]["outputs"][0];
  CHECK(output == nlohmann::json{{"type", "f32"}, {"shape", {3}}, {"variable", true}});
}
