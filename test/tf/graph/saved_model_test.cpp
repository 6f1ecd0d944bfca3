// Signatures, assets and shared resources, in SavedModels that are written out as text.
#include <filesystem>

#include "core/base/text.h"
#include "core/graph/analysis.h"
#include "core/model/stages.h"
#include "core/runtime/runner.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tract/format.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

std::shared_ptr<const ModelFile> saved_model(const GraphText& graph, const std::string& rest,
                                             const std::string& path = "saved_model.pbtxt") {
  const auto text = std::make_shared<std::string>("meta_graphs { graph_def { " + graph.text() + " } " + rest + " }");
  return open_model_bytes({*text, text}, path);
}

std::string signature(const std::string& entries, const std::string& name = "serving_default") {
  return fmt::format("signature_def {{ key: '{}' value {{ {} }} }} ", name, entries);
}

std::string entry(const char* side, const std::string& key, const std::string& info) {
  return fmt::format("{} {{ key: '{}' value {{ {} }} }} ", side, key, info);
}

std::string keys_of(const std::vector<NamedOutlet>& ends) {
  std::vector<std::string> names;
  for (const NamedOutlet& end : ends) names.push_back(end.name);
  return join(names, " ");
}

std::string values_of(Model model, const Tensors& inputs) {
  analyse_with_symbols(model.graph);
  std::vector<std::string> texts;
  for (const Tensor& output : run_once(model.graph, inputs)) texts.push_back(values_text(output, 100));
  return join(texts, " | ");
}

const std::string kTableTypes = type_attribute("key_dtype", Type::String) + type_attribute("value_dtype", Type::I64);

}  // namespace

TEST_CASE("a sparse input and a ragged output go by their keys") {
  const bool is_shape_open = GENERATE(true, false);
  GraphText graph;
  graph.input("a", "?,1", Type::I64)
      .input("b", "?")
      .constant("sizes", ints({1}, {is_shape_open ? -1 : 3}, Type::I64))
      .node("c", "PlaceholderWithDefault", {"sizes"},
            type_attribute("dtype", Type::I64) + attribute("shape", "shape { dim { size: 1 } }"))
      .constant("zero", floats({}, {0}))
      .node("dense", "SparseToDense", {"a", "c", "b", "zero"})
      .constant("splits", ints({3}, {0, 1, 3}, Type::I64));
  const auto file =
      saved_model(graph, signature(entry("inputs", "bag",
                                         "coo_sparse { indices_tensor_name: 'a:0' values_tensor_name: 'b:0' "
                                         "dense_shape_tensor_name: 'c:0' }") +
                                   entry("outputs", "rows",
                                         "composite_tensor { type_spec { type_spec_class: RAGGED_TENSOR_SPEC } "
                                         "components { name: 'dense:0' } components { name: 'splits:0' } }")));
  const Model model = Model(file);
  CHECK(keys_of(model.graph.inputs()) ==
        (is_shape_open ? "bag/indices bag/values bag/shape" : "bag/indices bag/values"));
  CHECK(keys_of(model.graph.outputs()) == "rows/values rows/row_splits");
  Tensors inputs = {ints({1, 1}, {1}, Type::I64), floats({1}, {7})};
  if (is_shape_open) inputs.push_back(ints({1}, {3}, Type::I64));
  CHECK(values_of(model, inputs) == "0, 7, 0 | 0, 1, 3");
  CHECK(keys_of(Model(file, {.outputs = {"rows"}}).graph.outputs()) == "rows/values rows/row_splits");
  CHECK_THROWS_WITH(Model(file, {.inputs = {"bag"}}), ContainsSubstring("'bag/indices', 'bag/values'"));
}

TEST_CASE("a signature's default holds unless the input is given, and other signatures do not matter") {
  GraphText graph;
  graph.input("a", "1").input("b", "").node("product", "Mul", {"a", "b"});
  const auto file =
      saved_model(graph, signature(entry("inputs", "x", "name: 'a:0'") + entry("inputs", "scale", "name: 'b:0'") +
                                   entry("outputs", "y", "name: 'product:0'") +
                                   entry("defaults", "scale", "dtype: DT_FLOAT tensor_shape {} float_val: 2.5")) +
                             signature(entry("outputs", "y", "name: 'missing:0' dtype: DT_FLOAT8_E5M2"), "other"));
  const Tensor x = floats({1}, {2});
  CHECK(values_of(Model(file), {x}) == "5");
  CHECK(values_of(Model(file, {.inputs = {"scale"}}), {floats({}, {4}), x}) == "8");
  CHECK(values_of(Model(file, {.offered = {"scale"}}), {floats({}, {4}), x}) == "8");
}

TEST_CASE("assets of one base name fill their own tables, which other nodes reach by shared_name") {
  const Scratch scratch;
  std::filesystem::create_directory(scratch.path("assets"));
  scratch.write("assets/words.txt", "a\nb\n");
  scratch.write("assets/words.txt_1", "b\nc\na\n");
  GraphText graph;
  graph.input("x", "", Type::String).constant("none", ints({}, {-1}, Type::I64));
  std::string assets;
  for (const std::string name : {"en", "fr"}) {
    graph.constant(name + "/file", Tensor::scalar(name + "/words.txt"))
        .node(name + "/filled", "HashTableV2", {}, kTableTypes + text_attribute("shared_name", name))
        .node(name + "/handle", "IdentityN", {name + "/filled"})
        .node(name + "/init", "InitializeTableFromTextFileV2", {name + "/handle", name + "/file"},
              int_attribute("key_index", -2) + int_attribute("value_index", -1))
        .node(name + "/read", "HashTableV2", {}, kTableTypes + text_attribute("shared_name", name))
        .node(name, "LookupTableFindV2", {name + "/read", "x", "none"});
    assets += fmt::format(
        "value {{ [type.googleapis.com/tensorflow.AssetFileDef] {{ tensor_info {{ name: '{}/file:0' }} filename: '{}' "
        "}} }} ",
        name, name == "en" ? "words.txt" : "words.txt_1");
  }
  const auto file = saved_model(
      graph,
      entry("collection_def", "saved_model_assets", "any_list { " + assets + "}") +
          entry("collection_def", "other", "any_list { value { [type.googleapis.com/any.Other] { size: 1 } } }"),
      scratch.path("saved_model.pbtxt"));
  CHECK(values_of(Model(file, {.outputs = {"en", "fr"}}), {Tensor::scalar<std::string>("a")}) == "0 | 2");
}

TEST_CASE("variables are one if their container and shared_name are") {
  const std::string declared = type_attribute("dtype", Type::F32) + attribute("shape", "shape {}");
  const std::string named = declared + text_attribute("shared_name", "v");
  GraphText graph;
  graph.input("x", "")
      .node("negated", "Neg", {"x"})
      .node("first", "VarHandleOp", {}, named)
      .node("second", "VarHandleOp", {}, named)
      .node("apart", "VarHandleOp", {}, named + text_attribute("container", "elsewhere"))
      .node("set", "AssignVariableOp", {"first", "x"}, declared)
      .node("set_apart", "AssignVariableOp", {"apart", "negated", "^set"}, declared)
      .node("y", "ReadVariableOp", {"second", "^set_apart"}, declared);
  CHECK(values_of(Model(saved_model(graph, "")), {floats({}, {3})}) == "3");
}

TEST_CASE("updates that freezing left pointing at constants give their value and store nothing") {
  const std::string typed = type_attribute("dtype", Type::F32);
  GraphText graph;
  graph.input("x", "")
      .constant("mean", floats({}, {10}))
      .node("lowered", "AssignSub", {"mean", "x"})
      .node("raised", "AssignAddVariableOp", {"mean", "x"}, typed)
      .node("read", "ReadVariableOp", {"mean"}, typed)
      .node("y", "Mul", {"x", "read", "^lowered", "^raised"});
  CHECK(values_of(Model(saved_model(graph, ""), {.outputs = {"y", "lowered"}}), {floats({}, {3})}) == "30 | 7");
}

TEST_CASE("an update that freezing left in a branch stores nothing") {
  GraphText graph;
  graph.input("x", "")
      .constant("mean", floats({}, {10}))
      .node("y", "If", {"x", "mean"},
            attribute("then_branch", "func { name: 'f' }") + attribute("else_branch", "func { name: 'f' }"));
  const std::string text = graph.text() + R"(library { function {
      signature { name: 'f' input_arg { name: 'v' type: DT_FLOAT } output_arg { name: 'r' type: DT_FLOAT } }
      node_def { name: 'update' op: 'AssignSubVariableOp' input: ['v', 'v'] attr { key: 'dtype' value { type: DT_FLOAT } } }
      ret { key: 'r' value: 'v' } control_ret { key: 'update' value: 'update' } } })";
  CHECK(values_of(Model(open_model_bytes({text}, "m.pbtxt")), {floats({}, {3})}) == "10");
}

TEST_CASE("a variable is initialised once it is assigned") {
  const std::string declared = type_attribute("dtype", Type::F32) + attribute("shape", "shape {}");
  GraphText graph;
  graph.input("x", "")
      .node("v", "VarHandleOp", {}, declared)
      .node("before", "VarIsInitializedOp", {"v"})
      .node("set", "AssignVariableOp", {"v", "x", "^before"}, declared)
      .node("after", "VarIsInitializedOp", {"v", "^set"});
  const ModelOptions both = {.outputs = {"before", "after"}};
  const std::string text = graph.text();
  CHECK(values_of(Model(open_model_bytes({text}, "m.pbtxt"), both), {floats({}, {3})}) == "false | true");
  // A lost checkpoint must not pass for a variable that was never set.
  CHECK_THROWS_WITH(values_of(Model(saved_model(graph, ""), both), {floats({}, {3})}), ContainsSubstring("is missing"));
}
