#include <random>

#include "test/onnx/onnx_graph.h"
#include "test/support/catch.h"
#include "test/support/exercise.h"
#include "test/support/tensors.h"

namespace tract::test {
namespace {

struct OnnxFolder : Scratch {
  explicit OnnxFolder(const OnnxGraph& graph, int64_t opset = 17) {
    shell("mkdir model");
    write("model/m.onnx", graph.file(opset));
  }
  Outcome tract(const std::string& arguments) const { return shell("tract model/m.onnx " + arguments); }
};

OnnxGraph residual_network() {
  const OnnxAttributes same = {onnx_ints("pads", {1, 1, 1, 1})};
  OnnxGraph graph;
  graph.input("input.1", "batch.size,4,6,6");
  graph.constant("w1", random_tensor({4, 4, 3, 3}, 1)).constant("w2", random_tensor({4, 4, 3, 3}, 2));
  graph.constant("gain", random_tensor({4, 1, 1}, 3)).constant("w3", random_tensor({3, 8}, 4));
  graph.node("Conv", {"input.1", "w1"}, {"a:2"}, same).node("Relu", {"a:2"}, {"b"});
  graph.node("Conv", {"b", "w2"}, {"c"}, same).node("Mul", {"c", "gain"}, {"d"}).node("Add", {"b", "d"}, {"e"});
  graph.node("Concat", {"e", "b"}, {"f"}, {onnx_int("axis", 1)}).node("GlobalAveragePool", {"f"}, {"g"});
  return graph.node("Flatten", {"g"}, {"h"}).node("Gemm", {"h", "w3"}, {"758"}, {onnx_int("transB", 1)}).output("758");
}

TEST_CASE("dump shows an ONNX file's own ops, and its named dims as symbols") {
  CHECK_THAT(OnnxFolder(residual_network()).tract("dump").out, ContainsSubstring("ONNX model, opset 17") &&
                                                                   ContainsSubstring("Gemm") &&
                                                                   ContainsSubstring("f32[batch_size,3]"));
}

TEST_CASE("a colon is part of an ONNX name") {
  CHECK_THAT(OnnxFolder(residual_network()).tract("run -R --set batch_size=1 --output-node a:2").out,
             ContainsSubstring("a:2") && ContainsSubstring("f32[1,4,6,6]"));
}

TEST_CASE("transposes cancel through a channels-first network, but for the one at its input") {
  const Outcome outcome = OnnxFolder(residual_network()).tract("--pass declutter dump --assert-op-count Transpose 1");
  CAPTURE(outcome.err);
  CHECK(outcome.exit_code == 0);
}

TEST_CASE("an ONNX model is written as a frozen graph that agrees with it") {
  const OnnxFolder folder(residual_network());
  CHECK(folder.tract("optimize -o frozen.pb").exit_code == 0);
  CHECK(folder.tract("compare --model frozen.pb --set batch_size=2").exit_code == 0);
}

TEST_CASE("external weights are read only from the model's folder") {
  const auto run = [](const std::string& location, int64_t offset = 4) {
    const OnnxFolder folder(
        OnnxGraph().input("x", "2").external("w", {2}, location, offset).node("Add", {"x", "w"}, {"y"}).output("y"));
    const Tensor weights = floats({3}, {0, 10, 20});
    folder.write("outside", {reinterpret_cast<const char*>(weights.data()), weights.byte_size()});
    folder.shell("cp outside model/weights && ln -s ../outside model/link");
    const Outcome outcome = folder.tract("run -i x=1,2");
    return outcome.exit_code == 0 ? outcome.out : outcome.err;
  };
  CHECK_THAT(run("weights"), ContainsSubstring("11, 22"));
  CHECK_THAT(run("weights", 8), ContainsSubstring("end past"));
  CHECK_THAT(run("lost"), ContainsSubstring("missing"));
  CHECK_THAT(run("../outside"), ContainsSubstring("outside the model's folder"));
  CHECK_THAT(run("link"), ContainsSubstring("leads out"));
}

TEST_CASE("what is not implemented is refused by name, all at once") {
  OnnxGraph graph;
  graph.input("x", "2").node("Unheard", {"x"}, {"a"}).node("own.Unseen", {"a"}, {"b"}).node("Neg", {"b"}, {"y"});
  const OnnxFolder folder(graph.output("y"));
  CHECK_THAT(folder.tract("run -R").err, ContainsSubstring("Unheard") && ContainsSubstring("Unseen"));
  CHECK_THAT(folder.tract("run -i b:2,f32=1,2").out, ContainsSubstring("-1, -2"));

  const OnnxGraph odd = OnnxGraph().input("x", "2").node("Neg", {"x"}, {"y"}, {onnx_int("twice", 1)}).output("y");
  CHECK_THAT(OnnxFolder(odd).tract("run -R").err, ContainsSubstring("twice"));
  CHECK_THAT(OnnxFolder(residual_network(), 99).tract("run -R --set batch_size=1").err,
             ContainsSubstring("opset is 99"));
}

TEST_CASE("a damaged ONNX file is refused or run, and nothing worse") {
  const std::string whole = residual_network().file(17);
  std::mt19937 random(1);
  int ran = 0, refused = 0;
  for (int attempt = 0; attempt < 300; ++attempt) {
    std::string bytes = whole;
    bytes[random() % 400] = char(random() % 24);  // the nodes come before the weights
    if (attempt % 10 == 0) bytes.resize(random() % bytes.size());
    CAPTURE(attempt);
    ++(exercise(bytes) ? ran : refused);
  }
  CHECK(ran > 0);
  CHECK(refused > 0);
}

}  // namespace
}  // namespace tract::test
