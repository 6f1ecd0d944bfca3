// Graphs that no exporter writes, such as small libraries of functions that stand for huge ones.
#include "core/base/error.h"
#include "core/graph/analysis.h"
#include "core/runtime/runner.h"
#include "test/core/control/script.h"
#include "test/support/catch.h"

using namespace tract;
using namespace tract::test;

namespace {

// `body` uses the next function, {0}, twice.
std::string doubling(int levels, const std::string& body) {
  std::string script = "x f32\ny PartitionedCall x f=@g0\n";
  for (int i = 0; i < levels; ++i)
    script += fmt::format("def g{} a -> c\n", i) + fmt::format(fmt::runtime(body), fmt::format("g{}", i + 1));
  return script + fmt::format("def g{} a -> c\nc AddV2 a 1.0\n", levels);
}

float from_zero(const std::string& script) {
  Graph graph = load_script(script).graph;
  analyse(graph);
  return run_once(graph, {Tensor::scalar(0.0f)})[0].values<float>()[0];
}

}  // namespace

TEST_CASE("functions that each call the next twice are refused before they are copied") {
  const std::string calls = "b {0} a\nc PartitionedCall b f=@{0}\n";
  CHECK(from_zero(doubling(5, calls)) == 32);
  for (const int levels : {20, 60}) {
    CHECK_THROWS_WITH(from_zero(doubling(levels, calls)), ContainsSubstring("copy too many nodes"));
  }
}

TEST_CASE("branches that share their functions are loaded, optimised, run and written without being copied") {
  // Each level adds 1 or 2, so both ways lead on. Copies would have 2^40 nodes.
  constexpr int kLevels = 40;
  const std::string effect = GENERATE("", "ok Less a 1000.0\ncheck Assert ok a\n");
  std::string script = "x f32 ?\ny g0 x\n";
  for (int i = 0; i < kLevels; ++i) {
    script += fmt::format(
        "def g{0} a -> c\nsum Sum a 0\np Less sum 10.0\nc If p a a then_branch=@t{0} else_branch=@e{0}\n"
        "def t{0} a unused -> c\nb AddV2 a 1.0\nc g{1} b\n"
        "def e{0} a unused -> c\nb AddV2 a 2.0\nc g{1} b\n",
        i, i + 1);
  }
  script += fmt::format("def g{} a -> c {}\nc Neg a\n{}", kLevels, effect.empty() ? "" : "^check", effect);
  CHECK(results(load_script(script), {Tensor::filled(Type::F32, {1}, 0)}) == "-70");
}

TEST_CASE("shared branches cannot region past the limit") {
  const std::string branches = "c If a a then_branch=@{0} else_branch=@{0}\n";
  CHECK(from_zero(doubling(60, branches)) == 1);
  CHECK_THROWS_WITH(from_zero(doubling(70, branches)), ContainsSubstring("nested past the limit"));
}

TEST_CASE("huge functions that nothing uses do no harm") {
  std::string script = doubling(60, "b {0} a\nc {0} b\n");
  script.replace(script.find("@g0"), 3, "@g58");
  CHECK(from_zero(script) == 4);
}

TEST_CASE("a list's items may have no elements and yet an unknown dim") {
  const Model model = load_script(R"(
    x f32 3,0
    list TensorListSplit x -1 [1,2]
    item TensorListGetItem list 1 -1 element_dtype=f32
    y Shape item
  )");
  CHECK(results(model, {Tensor(Type::F32, {3, 0})}) == "2, 0");
}
