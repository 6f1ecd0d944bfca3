// The answers are worked out from the text of the standard.
#include <cmath>

#include "test/onnx/onnx_graph.h"
#include "test/support/catch.h"
#include "test/support/tensors.h"

namespace tract::test {
namespace {

Tensor longs(const Ints& values) { return ints({std::ssize(values)}, values, Type::I64); }

// y = op(x, constants...), where an empty constant is an absent input.
Tensor apply(const std::string& op, int64_t opset, const Tensor& x, const Tensors& constants = {},
             const OnnxAttributes& attributes = {}) {
  OnnxGraph graph;
  std::string dims;
  for (const int64_t dim : x.shape()) dims += std::to_string(dim) + ",";
  graph.input("x", dims, x.type());
  std::vector<std::string> inputs = {"x"};
  for (const Tensor& constant : constants) {
    inputs.push_back(constant ? "c" + std::to_string(inputs.size()) : "");
    if (constant) graph.constant(inputs.back(), constant);
  }
  return run_onnx(graph.node(op, inputs, {"y"}, attributes).output("y").file(opset), {x})[0];
}

TEST_CASE("the opset decides what an op means") {
  const Tensor zeros = floats({1, 2, 2}, {0, 0, 0, 0}), x = floats({2, 2}, {1, 2, 3, 4});
  CHECK(difference(apply("Softmax", 11, zeros), floats({1, 2, 2}, {0.25, 0.25, 0.25, 0.25})) == "");
  CHECK(difference(apply("Softmax", 13, zeros), floats({1, 2, 2}, {0.5, 0.5, 0.5, 0.5})) == "");

  const Tensor sums = floats({2, 1}, {3, 7}), clipped = floats({2, 2}, {1, 2, 2.5, 2.5});
  CHECK(difference(apply("ReduceSum", 11, x, {}, {onnx_ints("axes", {1})}), sums) == "");
  CHECK(difference(apply("ReduceSum", 13, x, {longs({1})}), sums) == "");
  CHECK(difference(apply("Clip", 7, x, {}, {onnx_float("max", 2.5)}), clipped) == "");
  CHECK(difference(apply("Clip", 13, x, {Tensor(), floats({}, {2.5})}), clipped) == "");

  const Tensor padded = floats({2, 3}, {0, 1, 2, 0, 3, 4});
  CHECK(difference(apply("Pad", 7, x, {}, {onnx_ints("pads", {0, 1, 0, 0})}), padded) == "");
  CHECK(difference(apply("Pad", 18, x, {longs({1, 0}), Tensor(), longs({-1})}), padded) == "");
}

TEST_CASE("the log of a probability next to 1 keeps its digits in f64") {
  const Tensor logs = apply("LogSoftmax", 13, Tensor::of<double>({2}, {0, -40}));
  CHECK(std::abs(logs.doubles()[0] / -std::exp(-40.0) - 1) < 1e-12);
}

TEST_CASE("indices and slices count from the end when they are negative") {
  const Tensor x = floats({4}, {1, 2, 3, 4});
  CHECK(difference(apply("Gather", 13, x, {longs({-1, 0})}), floats({2}, {4, 1})) == "");
  CHECK(difference(apply("Slice", 13, x, {longs({-1}), longs({INT64_MIN}), longs({0}), longs({-2})}),
                   floats({2}, {4, 2})) == "");
  CHECK(difference(apply("Reshape", 13, x, {longs({0, -1})}), floats({4, 1}, {1, 2, 3, 4})) == "");
  CHECK_THROWS(apply("Gather", 13, x, {longs({4})}));
}

TEST_CASE("windows have their channels first") {
  const Tensor x = floats({1, 2, 3}, {1, 2, 3, 10, 20, 30}), filter = floats({1, 2, 2}, {1, 0, 0, 1});
  CHECK(difference(apply("Conv", 13, x, {filter, floats({1}, {100})}), floats({1, 1, 2}, {121, 132})) == "");
  CHECK(difference(apply("Conv", 13, x, {filter}, {onnx_text("auto_pad", "SAME_LOWER")}),
                   floats({1, 1, 3}, {10, 21, 32})) == "");
  const OnnxAttributes window = {onnx_ints("kernel_shape", {2}), onnx_ints("strides", {2}), onnx_int("ceil_mode", 1)};
  CHECK(difference(apply("MaxPool", 13, x, {}, window), floats({1, 2, 2}, {2, 3, 20, 30})) == "");
  CHECK(difference(apply("AveragePool", 13, x, {}, window), floats({1, 2, 2}, {1.5, 3, 15, 30})) == "");
  CHECK(difference(apply("Resize", 13, floats({1, 1, 1, 2}, {0, 4}), {Tensor(), floats({4}, {1, 1, 1, 2})},
                         {onnx_text("mode", "linear")}),
                   floats({1, 1, 1, 4}, {0, 1, 3, 4})) == "");
}

TEST_CASE("quantisation rounds ties to even, and saturates") {
  const Tensor levels = ints({4}, {10, 12, 0, 255}, Type::U8), half = floats({}, {0.5}), ten = ints({}, {10}, Type::U8);
  CHECK(difference(apply("QuantizeLinear", 13, floats({4}, {0.25, 0.75, -100, 1000}), {half, ten}), levels) == "");
  CHECK(difference(apply("DequantizeLinear", 13, levels, {half, ten}), floats({4}, {0, 1, -5, 122.5})) == "");
  CHECK(difference(apply("MatMulInteger", 13, levels.reshaped({1, 4}), {ints({4, 1}, {1, 1, 1, -127}, Type::I8), ten}),
                   ints({1, 1}, {2 - 10 - 245 * 127})) == "");
}

TEST_CASE("an LSTM's gates are in the order input, output, forget, cell") {
  const auto sigmoid = [](float x) { return 1 / (1 + std::exp(-x)); };
  float cell = 0;
  std::vector<float> states;
  for (const float x : {1.0F, -2.0F}) {
    cell = sigmoid(0.3F * x) * cell + sigmoid(0.1F * x) * std::tanh(0.4F * x);
    states.push_back(sigmoid(0.2F * x) * std::tanh(cell));
  }
  const Tensors weights = {floats({1, 4, 1}, {0.1F, 0.2F, 0.3F, 0.4F}), floats({1, 4, 1}, {0, 0, 0, 0})};
  CHECK(difference(apply("LSTM", 14, floats({2, 1, 1}, {1, -2}), weights, {onnx_int("hidden_size", 1)}),
                   floats({2, 1, 1, 1}, states)) == "");
}

TEST_CASE("a tree sends a missing value where its node says") {
  const OnnxAttributes tree = {onnx_int("n_targets", 1),
                               onnx_ints("nodes_treeids", {0, 0, 0}),
                               onnx_ints("nodes_nodeids", {0, 1, 2}),
                               onnx_ints("nodes_featureids", {0, 0, 0}),
                               onnx_texts("nodes_modes", {"BRANCH_LEQ", "LEAF", "LEAF"}),
                               onnx_floats("nodes_values", {1, 0, 0}),
                               onnx_ints("nodes_truenodeids", {1, 0, 0}),
                               onnx_ints("nodes_falsenodeids", {2, 0, 0}),
                               onnx_ints("nodes_missing_value_tracks_true", {1, 0, 0}),
                               onnx_ints("target_treeids", {0, 0}),
                               onnx_ints("target_nodeids", {1, 2}),
                               onnx_ints("target_ids", {0, 0}),
                               onnx_floats("target_weights", {10, 20})};
  CHECK(difference(apply("ai.onnx.ml.TreeEnsembleRegressor", 13, floats({3, 1}, {1, 2, NAN}), {}, tree),
                   floats({3, 1}, {10, 20, 10})) == "");
}

TEST_CASE("branches and loops read outer tensors by name") {
  const OnnxGraph negated = OnnxGraph().node("Neg", {"x"}, {"a"}).output("a");
  const OnnxGraph doubled = OnnxGraph().node("Add", {"x", "x"}, {"b"}).output("b");
  const std::string branch =
      OnnxGraph()
          .input("x", "N")
          .input("c", "", Type::Bool)
          .node("If", {"c"}, {"y"}, {onnx_body("then_branch", negated), onnx_body("else_branch", doubled)})
          .output("y")
          .file(16);
  const Tensor x = floats({2}, {1, 2});
  CHECK(difference(run_onnx(branch, {x, Tensor::scalar(true)})[0], floats({2}, {-1, -2})) == "");
  CHECK(difference(run_onnx(branch, {x, Tensor::scalar(false)})[0], floats({2}, {2, 4})) == "");

  OnnxGraph body;
  body.input("i", "", Type::I64).input("goes_on", "", Type::Bool).input("sum", "2");
  body.node("Add", {"sum", "x"}, {"next"}).node("Identity", {"sum"}, {"seen"});
  body.output("goes_on").output("next").output("seen");
  OnnxGraph loop;
  loop.input("x", "2").input("n", "", Type::I64);
  loop.node("Loop", {"n", "", "x"}, {"last", "all"}, {onnx_body("body", body)}).output("last").output("all");
  const Tensors results = run_onnx(loop.file(16), {x, ints({}, {2}, Type::I64)});
  CHECK(difference(results[0], floats({2}, {3, 6})) == "");
  CHECK(difference(results[1], floats({2, 2}, {1, 2, 2, 4})) == "");
}

TEST_CASE("a local function takes its caller's attributes") {
  onnx::pb::AttributeProto slope = onnx_float("alpha", 0);
  slope.clear_f();
  slope.set_ref_attr_name("slope");
  onnx::pb::ModelProto model =
      OnnxGraph().input("x", "2").node("own.Leak", {"x"}, {"y"}, {onnx_float("slope", 0.5)}).output("y").model(16);
  onnx::pb::FunctionProto& function = *model.add_functions();
  function.set_domain("own");
  function.set_name("Leak");
  function.add_input("in");
  function.add_output("out");
  *function.mutable_node() = OnnxGraph().node("LeakyRelu", {"in"}, {"out"}, {slope}).proto.node();
  CHECK(difference(run_onnx(model.SerializeAsString(), {floats({2}, {-4, 3})})[0], floats({2}, {-2, 3})) == "");

  *function.mutable_node() = OnnxGraph().node("own.Leak", {"in"}, {"out"}).proto.node();
  CHECK_THROWS_AS(run_onnx(model.SerializeAsString(), {floats({2}, {-4, 3})}), Error);
}

}  // namespace
}  // namespace tract::test
