// Holds every op against the answers that scripts/op_answers/record.py took from TensorFlow.
#include <cmath>
#include <set>

#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/graph/infer.h"
#include "core/model/stages.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/window.h"
#include "core/passes/expose_state.h"
#include "core/runtime/runner.h"
#include "test/core/kernels/each_isa.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tf/graph/arithmetic/quantise.h"
#include "tf/graph/export/export_model.h"
#include "tf/graph/graph_index.h"
#include "tf/graph/importer.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

const std::shared_ptr<const ModelFile>& record() {
  static const auto file = open_model_file(source_path("test/data/op_answers.pb"));
  return file;
}

tf::Attrs attrs_of(const std::string& node) {
  return {tf::definition_of(record()->nodes()[record()->find(node)->node]), record()->bytes};
}

struct RecordedCall {
  explicit RecordedCall(int number) : prefix(std::to_string(number) + "/") {}

  std::vector<std::string> nodes(const std::string& stem) const {
    std::vector<std::string> names;
    while (record()->find(prefix + stem + std::to_string(names.size())))
      names.push_back(prefix + stem + std::to_string(names.size()));
    return names;
  }

  Tensors inputs_of(const Graph& graph) const {
    Tensors values;
    for (const NamedOutlet& input : graph.inputs())
      values.push_back(attrs_of(input.name.ends_with("/fed") ? prefix + "in0" : input.name).tensor("value"));
    return values;
  }

  Model load(bool feeds_all) const {
    Model model =
        Model(record(), {.inputs = feeds_all ? nodes("in") : std::vector<std::string>(), .outputs = nodes("got")});
    analyse(model.graph);
    return model;
  }

  // What `run` makes of the call differs from TensorFlow's answer in these ways.
  std::string faults(const std::function<Tensors()>& run) const {
    const bool is_refused = record()->find(prefix + "refused").has_value();
    try {
      const Tensors got = run();
      std::string found = is_refused ? "it is not refused" : "";
      for (size_t i = 0; i < got.size() && !is_refused; ++i)
        found += difference(got[i], attrs_of(nodes("want").at(i)).tensor("value"));
      return found;
    } catch (const Error& error) {
      const bool is_expected =
          is_refused && error.message().find(attrs_of(prefix + "refused").tensor("value").values<std::string>()[0]) !=
                            std::string::npos;
      return is_expected ? "" : error.message();
    }
  }

  std::string op() const {
    const std::optional<TensorId> id = record()->find(prefix + "op");
    return prefix + std::string(id ? record()->nodes()[id->node].op : "");
  }

  std::string prefix;
};

std::vector<RecordedCall> all_calls() {
  std::vector<RecordedCall> calls;
  while (record()->find(std::to_string(calls.size()) + "/got0")) calls.emplace_back(int(calls.size()));
  return calls;
}

Tensors run_optimised(Graph graph, const Tensors& inputs) {
  const Pipeline pipeline = full_pipeline();
  run_passes(graph, pipeline.declutter);
  return run_once(graph, inputs, {pipeline.declutter, pipeline.codegen});
}

// The record as a file of another format would be: export finds no NodeDef in it.
class ForeignFile : public ModelFile {
 public:
  const FileGraph& nodes() const override { return record()->nodes(); }
  Fact declared_fact(const FileNode& input) const override { return record()->declared_fact(input); }
  ImportedGraph import(const Cut& cut) const override { return record()->import(cut); }
};

Tensors run_exported(const RecordedCall& call, bool has_node_defs) {
  Model model = call.load(false);
  if (!has_node_defs) {
    model.file = std::make_shared<ForeignFile>();
    model.format_data.reset();
  }
  Graph graph = model.graph;
  run_passes(graph, full_pipeline().declutter);
  if (expose_state(graph)) run_passes(graph, full_pipeline().declutter);
  const ExportedModel written = tf::export_model(model, graph);
  Model again =
      Model(open_model_bytes({written.bytes}, "written"), {.inputs = written.inputs, .outputs = written.outputs});
  analyse(again.graph);
  Tensors results = run_optimised(again.graph, call.inputs_of(model.graph));
  results.resize(model.graph.outputs().size());  // the variables' next values follow
  return results;
}

}  // namespace

TEST_CASE("each op gives TensorFlow's answer, and refuses what it refuses") {
  const bool feeds_all = GENERATE(false, true), is_plain = GENERATE(true, false);
  for (const RecordedCall& call : all_calls()) {
    CAPTURE(call.op(), feeds_all, is_plain);
    CHECK(call.faults([&] {
      const Graph graph = call.load(feeds_all).graph;
      return is_plain ? run_once(graph, call.inputs_of(graph), {.plain = true})
                      : run_optimised(graph, call.inputs_of(graph));
    }) == "");
  }
}

TEST_CASE("each op gives the same answer once it is exported, with or without its original node") {
  const bool has_node_defs = GENERATE(false, true);
  for (const RecordedCall& call : all_calls()) {
    CAPTURE(call.op(), has_node_defs);
    CHECK(call.faults([&] { return run_exported(call, has_node_defs); }) == "");
  }
}

TEST_CASE("an exported op keeps the types that follow from those of an unknown op") {
  constexpr std::string_view kGraph = R"(
      node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
      node { name: "z" op: "Mystery" input: "x" }
      node { name: "y" op: "Real" input: "z"
             attr { key: "T" value { type: DT_COMPLEX128 } } attr { key: "Tout" value { type: DT_DOUBLE } } })";
  Model model(open_model_bytes({kGraph}, "mystery.pbtxt"));
  model.analyse();
  const ExportedModel written = tf::export_model(model, model.graph);
  const auto file = open_model_bytes({written.bytes}, "written");
  const tf::Attrs attrs(tf::definition_of(file->nodes()[file->find("y")->node]), file->bytes);
  CHECK(attrs.type("T") == Type::C128);
  CHECK(attrs.type("Tout") == Type::F64);
}

TEST_CASE("each op's rules know all that TensorFlow infers") {
  for (const RecordedCall& call : all_calls()) {
    if (call.nodes("want").empty()) continue;
    const Graph graph = call.load(false).graph;
    for (const NamedOutlet& output : graph.outputs()) {
      const Fact theirs({}, attrs_of(output.name).shape("_inferred")), &ours = graph.fact(output.outlet);
      CAPTURE(call.op(), output.name, ours.to_string(), theirs.to_string());
      CHECK((ours.type && either(Fact({}, ours.shape), theirs).shape == theirs.shape));
    }
  }
}

TEST_CASE("every op that tract lists is run by a test") {
  // These need a checkpoint or an asset. test/tf and inputs_test.cpp run them in whole models.
  std::set<std::string_view> tested = {"Variable",
                                       "VariableV2",
                                       "Assign",
                                       "AssignAdd",
                                       "AssignSub",
                                       "VarHandleOp",
                                       "ReadVariableOp",
                                       "AssignVariableOp",
                                       "AssignAddVariableOp",
                                       "AssignSubVariableOp",
                                       "ResourceGather",
                                       "DisableCopyOnRead",
                                       "InitializeTableFromTextFile",
                                       "InitializeTableFromTextFileV2",
                                       "MutableHashTableV2",
                                       "MutableHashTableOfTensorsV2",
                                       "MutableDenseHashTableV2",
                                       "LookupTableInsertV2",
                                       "LookupTableRemoveV2",
                                       "LookupTableExportV2",
                                       "ReadFile"};
  std::vector<Fetch> checked;
  for (const RecordedCall& call : all_calls()) {
    if (call.nodes("want").empty()) continue;
    for (const std::string& name : call.nodes("got")) checked.push_back({name, *record()->find(name)});
  }
  const std::vector<bool> needed = needed_nodes(record()->nodes(), {}, checked);
  for (uint32_t node = 0; node < needed.size(); ++node) {
    if (needed[node]) tested.insert(record()->nodes()[node].op);
  }
  std::vector<std::string> untested;
  for (const auto& [op, entry] : tf::registry().entries()) {
    if (!tested.contains(op)) untested.emplace_back(op);
  }
  CHECK(join(untested, " ") == "");
  CHECK(tf::registry().entries().size() >= 320);
}

// The inputs lie within a rounding of halfway between two levels, and the levels are those of TensorFlow 2.22.
TEST_CASE("fake quantisation breaks ties as TensorFlow does") {
  constexpr float kLow = -1.3f, kHigh = 2.9f;
  const auto levels = [](const OpPtr& op, const Tensors& inputs) {
    Ints found;
    for (const double y : evaluate(*op, inputs)[0].doubles()) found.push_back(std::lround(y * 255 / (kHigh - kLow)));
    return found;
  };
  const Tensor products = floats({4, 1}, {-0.9635293f, 1.2599999f, 1.1282353f, 1.507059f});
  const Tensor quotients = floats({4}, {-0.8482352f, 1.6717646f, 0.2717647f, 0.9635293f});
  const OpPtr by_inputs = ops::fake_quantise(8, false, false, {});
  kernels::for_each_isa([&] {
    CHECK(levels(ops::fake_quantise(8, false, false, std::pair(kLow, kHigh)), {products}) == Ints{-58, 77, 69, 92});
    CHECK(levels(ops::fake_quantise(8, false, true, {}), {products, floats({1}, {kLow}), floats({1}, {kHigh})}) ==
          Ints{-58, 77, 69, 92});
    CHECK(levels(by_inputs, {quotients, floats({}, {kLow}), floats({}, {kHigh})}) == Ints{-51, 102, 17, 59});
    CHECK(evaluate(*by_inputs, {quotients, floats({}, {0}), floats({}, {0})})[0].doubles() == std::vector<double>(4));
  });
}

TEST_CASE("the length after strided windows is never negative, and stays short") {
  ops::Window window = ops::Window::plain(1);
  window.strides = {2};
  const Dim once = window.output_size(0, Dim::symbol("S"), 5), twice = window.output_size(0, once, 3);
  for (int64_t size = 2; size < 20; ++size) {
    const int64_t first = (size - 5 + 2) / 2;  // towards zero, as in TensorFlow
    CHECK(once.bind({{"S", size}}) == first);
    CHECK(twice.bind({{"S", size}}) == (first - 3 + 2) / 2);
  }
  CHECK(twice == max((Dim::symbol("S") - 5) / 4, 0));
}

TEST_CASE("the upper half of u64 is not negative") {
  constexpr uint64_t kLarge = UINT64_MAX - 4;
  const Tensor x = Tensor::of<uint64_t>({2}, {kLarge, 3});
  CHECK(evaluate(ops::Unary(ops::UnaryFn::Relu), {x})[0] == x);
  CHECK(evaluate(ops::Unary(ops::UnaryFn::Relu6), {x})[0] == Tensor::of<uint64_t>({2}, {6, 3}));
}

TEST_CASE("a gradient's broadcast axes are known where they are the same for every batch") {
  GraphText graph;
  graph.input("x", "?,4").node("batch", "Shape", {"x"});
  graph.constant("bias", ints({1}, {4})).node("of_bias", "BroadcastGradientArgs", {"batch", "bias"});
  graph.constant("row", ints({2}, {1, 4})).node("of_row", "BroadcastGradientArgs", {"batch", "row"});
  graph.node("of_same", "BroadcastGradientArgs", {"batch", "batch"});
  const std::string text = graph.text();
  Model model(open_model_bytes({text}, "m.pbtxt"), {.outputs = {"of_bias:1", "of_same", "of_bias", "of_row:1"}});
  model.analyse();
  const auto axes = [&](size_t output) { return model.graph.fact(model.graph.outputs()[output].outlet).ints(); };
  CHECK(axes(0) == Ints{0});
  CHECK(axes(1) == Ints{});
  // These depend on whether the batch is 1.
  CHECK(!axes(2));
  CHECK(!axes(3));
}
