#include "core/model/stages.h"
#include "core/runtime/runner.h"
#include "tract/format.h"
#include "tract/tract.h"

#include <filesystem>

#include "core/graph/analysis.h"
#include "core/runtime/runner.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

namespace {

using Names = std::vector<std::string>;

Graph analysed(std::shared_ptr<const ModelFile> file, const ModelOptions& options = {}) {
  Graph graph = Model(std::move(file), options).graph;
  analyse_with_symbols(graph);
  return graph;
}

Graph from_text(const std::string& text, const ModelOptions& options = {}) {
  const auto owner = std::make_shared<std::string>(text);
  return analysed(open_model_bytes({*owner, owner}, "model.pbtxt"), options);
}

Names names_of(const std::vector<NamedOutlet>& ends) {
  Names names;
  for (const NamedOutlet& end : ends) names.push_back(end.name);
  return names;
}

std::string copy_of(const std::string& folder, const Scratch& scratch) {
  std::filesystem::copy(source_path("test/data/" + folder), scratch.path(folder),
                        std::filesystem::copy_options::recursive);
  return scratch.path(folder);
}

}  // namespace

TEST_CASE("nodes come in any order, with control edges, a BOM and CRLF") {
  const std::string text =
      GraphText().node("y", "Mul", {"x:0", "two"}).node("barrier", "NoOp", {"^x"}).input("x", "2").text() +
      "# a constant of one repeated value\r\nnode { name: 'two' op: 'Const' input: '^barrier' " +
      attribute("value", "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: 2 }") + "}\r\n";
  CHECK(run_once(from_text("\xEF\xBB\xBF" + text), {floats({2}, {1, 3})})[0] == floats({2}, {2, 6}));
}

TEST_CASE("an empty shape is unknown only in old graphs") {
  const std::string nodes = "node { name: 'x' op: 'Placeholder' " + type_attribute("dtype", Type::F32) +
                            attribute("shape", "shape {}") + "} node { name: 'y' op: 'Neg' input: 'x' }";
  CHECK(from_text(nodes).fact({0}).to_string() == "f32[...]");
  CHECK(from_text(nodes + "versions { producer: 22 }").fact({0}).to_string() == "f32[]");
}

TEST_CASE("the default ends leave out what is unused, and what saves or trains") {
  const Graph graph = from_text(GraphText()
                                    .input("unused", "1")
                                    .input("x", "?,4")
                                    .constant("axis", ints({}, {1}))
                                    .constant("spare", ints({}, {1}))
                                    .node("halves", "Split", {"axis", "x"}, int_attribute("num_split", 2))
                                    .node("summary", "HistogramSummary", {"spare", "x"})
                                    .node("save", "SaveV2", {"x"})
                                    .node("save/done", "Identity", {"spare", "^save"})
                                    .text());
  CHECK(names_of(graph.inputs()) == Names{"x"});
  CHECK(names_of(graph.outputs()) == Names{"halves", "halves:1"});
  CHECK(graph.fact(graph.outputs()[1].outlet).to_string() == "f32[x_0,2]");
}

TEST_CASE("a cut drops unknown ops before they are judged") {
  const std::string text = GraphText()
                               .input("raw", "")
                               .node("x", "Mystery", {"raw"})
                               .node("y", "Neg", {"x"})
                               .node("z", "Other", {"y"})
                               .text();
  CHECK(run_once(from_text(text, {{"x:0"}, {"y"}}), {floats({1}, {4})})[0] == floats({1}, {-4}));
  CHECK_THROWS_WITH(from_text(text, {{}, {"yy"}}), ContainsSubstring("did you mean 'y'"));
  CHECK_THROWS_AS(from_text(text, {{}, {"y:1"}}), UsageError);
}

TEST_CASE("a malformed graph is refused") {
  const auto refusal = [](GraphText graph) { return from_text(graph.input("x", "1").text()); };
  CHECK_THROWS_WITH(refusal(GraphText().node("y", "Neg", {"lost"})), ContainsSubstring("'lost'"));
  CHECK_THROWS_WITH(refusal(GraphText().node("x", "Neg", {"x"})), ContainsSubstring("same name"));
  CHECK_THROWS_WITH(refusal(GraphText().node("a", "Neg", {"b"}).node("b", "Neg", {"a"})), ContainsSubstring("cycle"));
  CHECK_THROWS_WITH(from_text("node { name: 'x'\n op: }"), ContainsSubstring("line 2"));
  CHECK_THROWS_WITH(from_text("version https://git-lfs.github.com/spec/v1"), ContainsSubstring("Git LFS"));
}

TEST_CASE("a SavedModel's assigned variable lasts from run to run, and freezes") {
  const Graph graph = analysed(open_model_file(source_path("test/data/tally")));
  CHECK(names_of(graph.inputs()) == Names{"x"});
  Session session;
  Runner runner(graph, {full_pipeline().declutter, full_pipeline().codegen}, session);
  const Tensors x = {floats({2}, {1, 2})};
  CHECK(runner.run(x)[0] == floats({2}, {12, 14}));
  const FrozenState frozen = session.variables;
  CHECK(runner.run(x)[0] == floats({2}, {14, 18}));
  session.variables = frozen;
  CHECK(runner.run(x)[0] == floats({2}, {14, 18}));
}

TEST_CASE("a signature is chosen by name") {
  const std::string path = source_path("test/data/tally/saved_model.pb");
  CHECK(run_once(analysed(open_model_file(path, {"name"})), {ints({}, {1})})[0] == Tensor::scalar<std::string>("one"));
  CHECK_THROWS_WITH(open_model_file(path, {"nmae"}), ContainsSubstring("no signature 'nmae'"));
  CHECK_THROWS_WITH(open_model_file(path, {{}, "train"}), ContainsSubstring("tags 'train'"));
}

TEST_CASE("a checkpoint is followed through shards, slices and other names") {
  for (const std::string suffix : {".meta", ".index", ""}) {
    const Graph graph = analysed(open_model_file(source_path("test/data/sharded/model.ckpt-7" + suffix)));
    CHECK(run_once(graph, {floats({1, 2}, {1, 10})}) == Tensors{floats({1, 2}, {131, 242})});
  }
}

TEST_CASE("a damaged checkpoint says so") {
  const Scratch scratch;
  const std::string prefix = copy_of("sharded", scratch) + "/model.ckpt-7",
                    shard = "sharded/model.ckpt-7.data-00001-of-00002";
  const auto run = [&] { run_once(analysed(open_model_file(prefix + ".meta")), {floats({1, 2}, {1, 1})}); };
  scratch.write(shard, std::string(scratch.read(shard).size(), 'x'));
  CHECK_THROWS_WITH(run(), ContainsSubstring("checksum"));
  scratch.write(shard, "x");
  CHECK_THROWS_WITH(run(), ContainsSubstring("past its end"));
  std::filesystem::remove(scratch.path(shard));
  CHECK_THROWS_WITH(run(), ContainsSubstring("shard") && ContainsSubstring("is missing"));
  scratch.write("sharded/model.ckpt-7.index", std::string(100, 'x'));
  CHECK_THROWS_WITH(run(), ContainsSubstring("corrupt"));
  std::filesystem::remove(prefix + ".index");
  CHECK_THROWS_WITH(run(), ContainsSubstring("has no value"));
}

TEST_CASE("each reader of a variable sees the assignments that it waits for") {
  const std::string declared = type_attribute("dtype", Type::F32) + attribute("shape", "shape { dim { size: 1 } }");
  GraphText text;
  text.input("x", "1");
  if (const std::string op = GENERATE("Variable", "VariableV2", "VarHandleOp"); op != "VarHandleOp") {
    text.node("v", op, {}, declared)
        .node("set", "Assign", {"v", "x"})
        .node("add", "AssignAdd", {"set", "x"})
        .node("again", "AssignAdd", {"v", "x", "^add"})
        .node("sub", "AssignSub", {"v", "x", "^again"})
        .node("y", "Identity", {"v", "^sub"});
  } else {
    text.node("v", op, {}, declared)
        .node("set", "AssignVariableOp", {"v", "x"}, declared)
        .node("add", "AssignAddVariableOp", {"v", "x", "^set"}, declared)
        .node("again", "AssignAddVariableOp", {"v", "x", "^add"}, declared)
        .node("sub", "AssignSubVariableOp", {"v", "x", "^again"}, declared)
        .node("y", "ReadVariableOp", {"v", "^sub"}, declared);
  }
  CHECK(run_once(from_text(text.text()), {floats({1}, {3})})[0] == floats({1}, {6}));
}

TEST_CASE("a table that cannot be filled fails only the outputs that read it") {
  GraphText graph;
  graph.input("x", "1", Type::I64).constant("values", ints({2}, {10, 20})).constant("none", ints({}, {-1}));
  for (const std::string name : {"bad", "good"}) {
    graph.constant(name + "/keys", ints({2}, {1, name == "bad" ? 1 : 2}, Type::I64))
        .node(name, "HashTableV2", {},
              type_attribute("key_dtype", Type::I64) + type_attribute("value_dtype", Type::I32))
        .node(name + "/init", "InitializeTableV2", {name, name + "/keys", "values"})
        .node(name + "/found", "LookupTableFindV2", {name, "x", "none"});
  }
  const auto look_up = [&](const std::string& output) {
    return run_once(from_text(graph.text(), {.outputs = {output}}), {ints({1}, {2}, Type::I64)})[0];
  };
  CHECK(difference(look_up("good/found"), ints({1}, {20})) == "");
  CHECK_THROWS_WITH(look_up("bad/found"), ContainsSubstring("'bad' has no value: its initialiser fails") &&
                                              ContainsSubstring("two values for the key 1"));
}
