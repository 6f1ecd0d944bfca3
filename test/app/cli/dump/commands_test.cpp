#include <cstdlib>

#include "app/cli/render/json.h"
#include "core/base/error.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using namespace std::string_literals;
using app::Json;

namespace {

struct ScratchModel : Scratch {
  explicit ScratchModel(const GraphText& graph) { write("m.pbtxt", graph.text()); }

  Outcome tract(const std::string& words) const { return shell("tract m.pbtxt " + words); }
  Json json(const std::string& words) const { return Json::parse(tract(words + " --json").out); }
  /// Runs the command that the summary offers.
  Outcome paste(const std::string& words = {}) const {
    return shell(json(words)["run_command"].get<std::string>() + " --json");
  }
};

const std::string kSame = list_attribute("strides", {1, 1, 1, 1}) + text_attribute("padding", "SAME");

GraphText classifier(const std::string& dims = "?,8,8,1") {
  return GraphText()
      .input("image", dims)
      .constant("conv/w", random_tensor({3, 3, 1, 4}, 1))
      .node("conv/Conv2D", "Conv2D", {"image", "conv/w"}, kSame)
      .node("conv/Relu", "Relu", {"conv/Conv2D"})
      .node("sum", "Add", {"conv/Conv2D", "conv/Relu"})
      .node("pool", "MaxPool", {"sum"},
            list_attribute("ksize", {1, 2, 2, 1}) + list_attribute("strides", {1, 2, 2, 1}) +
                text_attribute("padding", "VALID"))
      .node("shape", "Shape", {"pool"})
      .constant("zero", ints({}, {0}))
      .constant("rest", ints({}, {-1}))
      .node("batch", "GatherV2", {"shape", "zero", "zero"})
      .node("target", "Pack", {"batch", "rest"}, int_attribute("N", 2))
      .node("flat", "Reshape", {"pool", "target"})
      .constant("w", random_tensor({64, 3}, 2))
      .node("dense", "MatMul", {"flat", "w"});
}

GraphText dropout(GraphText graph, const std::string& mask_op, const std::string& knob) {
  graph.input("x", "?,50")
      .node("shape", "Shape", {"x"})
      .node("d/draw", "RandomUniform", {"shape"}, type_attribute("dtype", Type::F32));
  if (mask_op == "Floor")
    return graph.node("d/add", "Add", {knob, "d/draw"})
        .node("d/mask", "Floor", {"d/add"})
        .node("y", "Mul", {"x", "d/mask"});
  return graph.node("d/mask", "GreaterEqual", {"d/draw", knob})
      .node("d/cast", "Cast", {"d/mask"}, type_attribute("DstT", Type::F32))
      .constant("d/scale", floats({}, {2}))
      .node("d/scaled", "Mul", {"x", "d/scale"})
      .node("y", "Mul", {"d/scaled", "d/cast"});
}

const std::vector<std::string> kHostileNames = {"</script><img src=x onerror=document.title='owned'>",
                                                "a\"b\\/$(touch owned)`touch owned`'", "esc\033[31m\n&lt;/{}\377",
                                                "-x y/__proto__"};

GraphText hostile() {
  GraphText graph;
  graph.input(kHostileNames[1], "...").node(kHostileNames[0], "Relu", {kHostileNames[1]});
  return graph.input(kHostileNames[3], "?,?").node(kHostileNames[2], "Add", {kHostileNames[0], kHostileNames[3]});
}

}  // namespace

TEST_CASE("dump draws branches, folds constants into their readers, and sums up") {
  const ScratchModel model(classifier());
  const std::string text = model.tract("-i image:N,8,8,1").out;
  CHECK_THAT(text, ContainsSubstring("●    Conv2D      f32[N,8,8,4] conv/Conv2D  (↑, f32[3,3,1,4])  padding=SAME\n"
                                     "├─●  Relu        f32[N,8,8,4] conv/Relu\n"
                                     "●─╯  Add         f32[N,8,8,4] sum  (conv/Conv2D, ↑)\n"));
  CHECK_THAT(text, ContainsSubstring("target  (↑, -1)  = [N,-1]"));
  CHECK_THAT(text, ContainsSubstring("Parameters   228 (912 B)"));
  CHECK_THAT(text, !ContainsSubstring("conv/w"));
  CHECK_THAT(model.tract("--const").out, ContainsSubstring("rest  = -1"));
  CHECK_THAT(model.tract("-s").out, !ContainsSubstring("●"));

  const Json report = model.json("--op-name 'Max*'");
  CHECK(report["nodes"] == Json::parse(R"([{"name": "pool", "op": "MaxPool", "inputs": ["sum"],
    "attributes": {"ksize": [1,2,2,1], "padding": "VALID", "strides": [1,2,2,1]},
    "outputs": [{"type": "f32", "shape": ["image_0",4,4,4]}]}])"));
  CHECK(model.json("--node-name 'conv/*'")["nodes"].size() == 3);
  for (const char* stage : {"load", "analyse", "type", "declutter", "optimize"})
    CHECK(model.json(std::string("--pass ") + stage)["stage"] == stage);
}

TEST_CASE("cost is symbolic, and a profile is in the user's names") {
  const ScratchModel model(classifier());
  const Json cost = model.json("-i N,8,8,1 --cost")["cost"];
  CHECK(cost["multiply_adds"] == "N*2496");  // 8*8*4*9 + 64*3
  CHECK(cost["parameters"] == 228);
  CHECK(cost["peak_activation_bytes"] == "N*3072");  // the Add and both its operands
  CHECK(model.json("--cost --set image_0=2")["cost"]["multiply_adds"] == 4992);
  CHECK(model.json("--profile --node-name conv/Conv2D")["nodes"][0]["time_ms"] > 0);
}

TEST_CASE("exit codes of assertions and idle flags") {
  const ScratchModel model(classifier());
  const std::vector<std::pair<std::string, int>> expected = {
      {"--assert-op-count Relu 1 --assert-op-count 'Ma*' 2 --assert-op-count Tanh 0", 0},
      {"--assert-op-count Relu 2", 1},
      {"--assert-op-only 'Conv2D,Re*,Add,Ma*,Shape,GatherV2,Pack'", 0},
      {"--assert-op-only Conv2D", 1},
      {"--assert-output-fact B,3,f32", 0},
      {"--assert-output-fact dense:0:_,3", 0},
      {"--assert-output-fact 1,3,f32", 1},
      {"--assert-output-fact B,B", 1},
      {"--assert-output-fact _,3,i32", 1},
      {"-i N,8,8,1 --assert-output-fact '2*N,3'", 1},
      {"--assert-output-fact pool:3", 2},
      {"--assert-output-fact _,3 --assert-output-fact _,3", 2},
      {"run -R --assert-output-fact 1,3,f32 --pass analyse --assert-op-count Relu 1", 0},
      {"run -R --assert-output-fact 2,3,f32", 1},
      {"run -R --assert-op-count Shape 1", 1},
      {"--node-name dnese", 2},
      {"-s --const", 2},
      {"--seed 1", 2},
      {"--dot m.pbtxt", 2},
      {"analyse --strict", 0},
      {"analyse --explain dnese", 2},
  };
  for (const auto& [words, code] : expected) {
    CAPTURE(words);
    CHECK(model.tract(words).exit_code == code);
  }
}

TEST_CASE("a conflict is traced on both sides, in every command") {
  const ScratchModel model(classifier());
  for (const std::string command : {"analyse", "run -R", "bench"}) {
    const Outcome outcome = model.tract(command + " -i image:1,12,12,1");
    CHECK(outcome.exit_code == 3);
    CHECK(outcome.err ==
          "error: shapes conflict at 'dense' (MatMul): it needs 64 columns and gets 144\n"
          "  'flat' is [1,144], from 'pool' [1,6,6,4], from input 'image' [1,12,12,1] (given by -i)\n"
          "  constant 'w' is [64,3]\n"
          "  hint: the model declares 'image' as [?,8,8,1]\n");
  }
  const Outcome dump = model.tract("-i image:1,12,12,1");
  CHECK(dump.exit_code == 0);
  CHECK_THAT(dump.out, ContainsSubstring("✗ conflict: it needs 64 columns and gets 144"));
  CHECK_THAT(ScratchModel(classifier("?,?,?,1")).tract("run -R --set image_1=4 --set image_2=4").err,
             ContainsSubstring("from input 'image' [image_0,4,4,1] (given by --set)"));
}

TEST_CASE("explanations lead to inputs and constants, forwards and backwards") {
  const std::string text = ScratchModel(classifier()).tract("analyse --explain flat -i image:N,8,8,1").out;
  CHECK_THAT(text, ContainsSubstring("  axis 1 is 64: computed by Reshape"));
  CHECK_THAT(text, ContainsSubstring("axis 2 of 'pool' is 4: computed by MaxPool from\n"));
  CHECK_THAT(text, ContainsSubstring("axis 2 of 'image' is 8: an input, given by -i\n"));
  CHECK_THAT(text, ContainsSubstring("axis 3 of 'conv/w' is 4: a constant"));
  const ScratchModel dense(
      GraphText().input("x", "...").constant("w", random_tensor({4, 2}, 1)).node("y", "MatMul", {"x", "w"}));
  CHECK_THAT(dense.tract("analyse --explain x").out,
             ContainsSubstring("  axis 1 is 4: its reader 'y' (MatMul) needs it to equal\n"
                               "    axis 0 of 'w' is 4: a constant, f32[4,2]\n"));
}

TEST_CASE("what stays unknown has a reason, and a remedy that works") {
  const ScratchModel open(GraphText().input("x", "...").node("y", "Relu", {"x"}));
  CHECK(open.tract("analyse --strict").exit_code == 1);
  const Json cause = open.json("analyse")["unknown"][0];
  CHECK(cause["affected"] == 2);
  CHECK(open.tract("analyse --strict " + cause["remedy"].get<std::string>()).exit_code == 0);

  const ScratchModel fed(GraphText().input("x", "12").input("s", "2", Type::I32).node("y", "Reshape", {"x", "s"}));
  CHECK(fed.json("analyse")["unknown"][0]["remedy"] == "-i s:2,i32=VALUES");
  CHECK(fed.json("analyse -i s:2,i32=3,4")["outputs"][0]["shape"] == Json{3, 4});

  const ScratchModel foreign(
      GraphText().input("x", "2").node("a", "Foo", {"x"}).node("b", "Bar", {"a"}).node("c", "Foo", {"b"}));
  CHECK(foreign.json("")["unsupported_ops"] == Json{"Bar", "Foo"});
  CHECK_THAT(foreign.tract("").out, ContainsSubstring("Foo in 2 nodes, such as 'a'"));
  CHECK(foreign.json("")["run_command"].is_null());
  CHECK(foreign.json("analyse")["unknown"][0]["reason"] == "tract does not know the op Foo");
}

TEST_CASE("the offered command runs, and takes dropout out") {
  CHECK(ScratchModel(classifier()).paste().exit_code == 0);
  CHECK(ScratchModel(classifier("...")).paste().exit_code == 0);  // only 8 and 9 fit
  const Json ones = Json::array({1, 1, 1, 1, 1, 1, 1, 1, 1, 1});
  for (const GraphText& graph :
       {dropout(GraphText().input("p", "..."), "Floor", "p"),
        dropout(GraphText().constant("d/rate", floats({}, {0.5})), "GreaterEqual", "d/rate")}) {
    const ScratchModel model(graph);
    CHECK(model.json("")["training_leftovers"].size() == 1);
    CHECK(Json::parse(model.paste("-i x:1,50=1").out)["outputs"][0]["values"] == ones);
  }
  const ScratchModel flagged(GraphText()
                                 .input("x", "2")
                                 .input("is_training", "", Type::Bool)
                                 .node("n", "Neg", {"x"})
                                 .node("y", "Select", {"is_training", "n", "x"}));
  CHECK(flagged.json("")["training_leftovers"][0]["options"] == "--fix is_training=false");
  CHECK(flagged.paste().exit_code == 0);
}

TEST_CASE("a warp is a leftover of training only if its transform is drawn") {
  const auto leftovers = [](const std::string& transform) {
    return ScratchModel(GraphText()
                            .input("x", "1,4,4,1")
                            .input("given", "1,8")
                            .constant("shape", ints({2}, {1, 8}))
                            .constant("size", ints({2}, {4, 4}))
                            .node("draw", "RandomUniform", {"shape"}, type_attribute("dtype", Type::F32))
                            .node("drawn", "Mul", {"given", "draw"})
                            .node("y", "ImageProjectiveTransformV2", {"x", transform, "size"},
                                  text_attribute("interpolation", "NEAREST")))
        .json("")["training_leftovers"];
  };
  CHECK(leftovers("given").empty());
  CHECK(leftovers("drawn")[0]["node"] == "y");
}

TEST_CASE("the features of a parser are offered as inputs") {
  const ScratchModel model(GraphText()
                               .input("examples", "?", Type::String)
                               .constant("none", floats({0}, {}))
                               .constant("names", Tensor(Type::String, {0}))
                               .constant("key", Tensor::scalar(std::string("age")))
                               .node("parse", "ParseExample", {"examples", "names", "key", "none"},
                                     int_attribute("Nsparse", 0) + int_attribute("Ndense", 1) +
                                         attribute("Tdense", "list { type: DT_FLOAT }") +
                                         attribute("dense_shapes", "list { shape { dim { size: 3 } } }"))
                               .node("y", "Relu", {"parse"}));
  CHECK_THAT(model.tract("-s").out, ContainsSubstring("parse f32[examples_0,3], the feature 'age'"));
  CHECK(Json::parse(model.paste().out)["outputs"][0]["shape"] == Json{1, 3});
}

TEST_CASE("the offered command describes each input once") {
  const ScratchModel model(GraphText().input("x", "?", Type::String).node("y", "StringLength", {"x"}));
  for (const std::string words : {"-i x:2,string", "-i 2,string", "-i x:N,string --set N=2"}) {
    CAPTURE(words);
    CHECK(model.json(words)["run_command"] == "tract m.pbtxt run -i x:2,string=text");
  }
  const std::string vocabulary = "tract '" + source_path("test/data/vocabulary") + "' --json";
  const std::string command = Json::parse(model.shell(vocabulary).out)["run_command"];
  CHECK(command.find(" -i ") == command.rfind(" -i "));
  CHECK(model.shell(command).exit_code == 0);
}

TEST_CASE("hostile names stay text") {
  const ScratchModel model(hostile());
  const Outcome dump = model.tract("--dot g.dot --html g.html");
  CHECK(dump.exit_code == 0);
  CHECK_THAT(dump.out, !ContainsSubstring("\x1b"));
  CHECK(model.paste().exit_code == 0);
  CHECK(model.shell(R"(tract m.pbtxt -s --output-node='-x y/__proto__' | sed -n 's/^Run it *//p' | bash)").exit_code ==
        0);
  CHECK_FALSE(model.has("owned"));
  CHECK_THAT(model.read("g.html"), !ContainsSubstring("<img"));
  const Outcome drawn = model.shell("dot -Tsvg g.dot");
  CHECK(drawn.err.empty());
  CHECK_THAT(drawn.out, ContainsSubstring("&amp;lt;"));
  const Outcome lacking = model.shell("program=$(command -v tract); PATH= $program m.pbtxt --html no.html");
  CHECK(lacking.exit_code == 3);
  CHECK_THAT(lacking.err, ContainsSubstring("install the package graphviz"));
  CHECK_FALSE(model.has("no.html"));
}

TEST_CASE("C1 and bidirectional controls in names are escaped wherever they are shown") {
  const std::string name = "a\xc2\x9b"s + "b\xe2\x80\xae" + "c\xe2\x80\xac\x7f" + "d\xc3\xa9";
  const ScratchModel model(GraphText().input(name, "2").node(name + "!", "Neg", {name}));
  const std::string shown =
      model
          .shell(
              "exec 2>&1; m='tract m.pbtxt'; $m --dot g.dot --html g.html; $m --json; $m run; $m run --json; $m "
              "analyse; "
              "$m run -R --steps --save-outputs o.npz; $m optimize -v; $m --output-node typo; "
              "$m bench --max-loops 2 --profile --trace t.json; $m compare --npz o.npz -R --seed 1 --junit j.xml; "
              "cat g.dot g.html t.json j.xml")
          .out;
  for (const std::string& raw : {name.substr(1, 2), name.substr(4, 3), name.substr(8, 3), name.substr(11, 1)})
    CHECK(shown.find(raw) == std::string::npos);
  CHECK_THAT(shown, ContainsSubstring("a\\u009bb\\u202ec\\u202c\\x7fd\xc3\xa9"));
  CHECK_THAT(shown, ContainsSubstring("</testsuites>") && ContainsSubstring("traceEvents"));
  CHECK(model.json("run -R")["outputs"][0]["name"] == name + "!");
  CHECK(model.shell(fmt::format("tract m.pbtxt -s --output-node '{}' | sed -n 's/^Run it *//p' | bash", name))
            .exit_code == 0);
}

TEST_CASE("a binary graph may start with a long name") {
  const ScratchModel model(GraphText().input(std::string(5000, 'x'), "2").node("y", "Neg", {std::string(5000, 'x')}));
  REQUIRE(model.tract("optimize -o m.pb").exit_code == 0);
  REQUIRE(model.read("m.pb").find("xxxx") < 10);
  CHECK_THAT(model.shell("tract m.pb -s").out, ContainsSubstring("binary GraphDef"));
}

// Hidden, so that CTest runs it as a test of its own, which it can report as skipped.
TEST_CASE("the page works in a browser", "[.browser]") {
  if (Scratch().shell("command -v chromium").exit_code != 0)
    FAIL((std::getenv("TRACT_TEST_REQUIRE_BROWSER") ? "Chromium is required" : "Skipped: Chromium is not installed"));
  GraphText graph = hostile();
  std::string last = kHostileNames[2];
  for (int i = 0; i < 1000; ++i) {
    const std::string scope = fmt::format("net/block_{}/", i);
    graph.node(scope + "a/left", "Relu", {last})
        .node(scope + "a/right", "Tanh", {last})
        .node(scope + "b/left", "Neg", {scope + "a/left"});
    graph.node(scope + "b/right", "Abs", {scope + "a/right"})
        .node(scope + "sum", "Add", {scope + "b/left", scope + "b/right"});
    last = scope + "sum";
  }
  const ScratchModel model(graph);
  REQUIRE(model.tract("-q --html g.html").exit_code == 0);
  const Outcome outcome = model.shell(fmt::format(
      "(cat g.html; echo '<script>'; cat '{}'; echo '</script>') > driven.html && timeout 120 chromium --headless "
      "--no-sandbox "
      "--disable-gpu --disable-background-networking --user-data-dir=profile --dump-dom driven.html | grep -o "
      "'<title>.*</title>' | head -1",
      source_path("test/app/cli/dump/drive_page.js")));
  CHECK(outcome.out == "<title>all holds</title>\n");
}
