// Tensors in functions, branches and loops.
#include "core/check/tensor_store.h"
#include "test/app/cli/models.h"
#include "test/core/control/script.h"

namespace tract::test {
namespace {

// For i below n: h = i > 1 ? h * gain : -h, and then i times h = h + 1. `all` gathers each h.
std::string nested_model(const std::string& gain = "2.0") {
  return graph_from_script(R"(
    x f32 1
    n i32
    StatefulPartitionedCall StatefulPartitionedCall x n f=@main
    y Identity StatefulPartitionedCall
    def main x n -> loop:output:2 loop:output:3
      start Square x
      loop While 0 n start:y:0 start:y:0 cond=@below body=@step
    def below i n h all -> less:z:0
      less Less i n
    def step i n h all -> next:z:0 n inner:output:2 joined:output:0
      late Greater i 1
      pick If late:z:0 h then_branch=@scale else_branch=@flip
      inner While 0 i pick:output:0 cond=@inner_below body=@inner_step
      joined ConcatV2 all inner:output:2 0
      next AddV2 i 1
    def scale h -> result:z:0
      result Mul h )" + gain +
                           R"(
    def flip h -> result:y:0
      result Neg h
    def inner_below j i h -> less:z:0
      less Less j i
    def inner_step j i h -> next:z:0 i more:z:0
      more AddV2 h 1.0
      next AddV2 j 1
  )");
}

struct Nested : Scratch {
  Nested() { write("m.pbtxt", nested_model()); }

  Outcome tract(const std::string& words, int n = 4) const {
    return shell("tract m.pbtxt " + words + " -i x=3 -i n=" + std::to_string(n));
  }

  Arrays reference(int n = 4) const {
    REQUIRE(tract("compare --stage type --save-reference all.npz", n).err == "");
    const Npz saved(path("all.npz"));
    Arrays arrays;
    for (size_t i = 0; i < saved.keys().size(); ++i) arrays[saved.keys()[i]] = saved.read(i);
    return arrays;
  }
};

TEST_CASE("a tensor in a loop is fetched stacked, or by its number") {
  const auto [name, shape, values] = GENERATE(table<std::string, std::string, std::string>({
      {"start", "[1]", "[9]"},
      {"loop/inner:2", "[4,1]", "[-9,10,22,47]"},
      {"loop/inner:2#2", "[1]", "[22]"},
      {"more", "[6,1]", "[10,21,22,45,46,47]"},
      {"then/result", "[2,1]", "[20,44]"},
      {"loop/less", "[5]", "[true,true,true,true,false]"},
      {"inner/less#4", "[]", "[true]"},
      {"joined#1", "[3]", "[9,-9,10]"},
      {"loop/body/h", "[4,1]", "[9,-9,10,22]"},
  }));
  const std::string stage = GENERATE("type", "optimize");
  const Outcome outcome = Nested().tract("run --json --output-node y --output-node '" + name + "' --pass " + stage);
  CAPTURE(name, outcome.err);
  const nlohmann::json outputs = json_of(outcome)["outputs"];
  CHECK(outputs[0]["values"][0] == 47);
  CHECK(outputs[1]["name"] == name);
  CHECK(outputs[1]["shape"] == nlohmann::json::parse(shape));
  CHECK(outputs[1]["values"] == nlohmann::json::parse(values));
}

TEST_CASE("several tensors are fetched from one loop") {
  const nlohmann::json outputs = json_of(Nested().tract(
      "run --json --output-node 'more#0' --output-node loop/less --output-node else/result --output-node 'more#5'"))
      ["outputs"];
  CHECK(outputs[0]["values"][0] == 10);
  CHECK(outputs[1]["values"].size() == 5);
  CHECK(outputs[2]["values"] == R"([-9,9])"_json);
  CHECK(outputs[3]["values"][0] == 47);
}

TEST_CASE("a value that a run does not have is refused, with the reason") {
  const auto [flags, n, code, message] = GENERATE(table<std::string, int, int, std::string>({
      {"--output-node pick/result", 4, 2, "'loop/pick/then/result', 'loop/pick/else/result'"},
      {"--output-node 'start#0'", 4, 2, "is in no loop"},
      {"--output-node more:1", 4, 2, "is not among the tensors"},
      {"--input-node more", 4, 2, "nothing can be fed"},
      {"--output-node 'more#6'", 4, 3, "it has 6 values"},
      {"--output-node joined", 4, 3, "#0 is [2] and #1 is [3]"},
      {"--output-node then/result", 2, 3, "no iteration of its loop computes it"},
      {"--output-node more", 0, 3, "no iteration of its loop computes it"},
  }));
  const Outcome outcome = Nested().tract("run " + flags, n);
  CAPTURE(flags, outcome.err);
  CHECK(outcome.exit_code == code);
  CHECK(mentions(outcome.err, message));
}

TEST_CASE("a tensor in a branch's function is fetched only if that is taken") {
  const Scratch scratch;
  scratch.write("m.pbtxt", graph_from_script(R"(
    x f32 2
    k i32
    y Case k x branches=@twice@twice
    def twice x -> again:y:0
      once Square x
      again Square once:y:0
  )"));
  const std::string command = "tract m.pbtxt run --json -i x=2,3 --output-node case_1/once -i k=";
  CHECK(json_of(scratch.shell(command + "1"))["outputs"][0]["values"] == R"([4,9])"_json);
  CHECK(mentions(scratch.shell(command + "0").err, "the branch that computes it is not taken"));
}

TEST_CASE("a fault in a loop is named with its iteration") {
  const Nested model;
  model.reference();
  model.write("old.pbtxt", nested_model());
  model.write("m.pbtxt", nested_model("2.5"));
  const std::string reference = GENERATE("--npz all.npz", "--npz all.npz --cumulative", "--model old.pbtxt");
  const Outcome outcome = model.tract("compare --json " + reference);
  CHECK(outcome.exit_code == 1);
  const nlohmann::json report = json_of(outcome);
  CHECK(report["first_divergence"]["name"] == "StatefulPartitionedCall/loop/pick/then/result#0");
  CHECK(report["first_divergence"]["iterations"] == R"([{"loop":"StatefulPartitionedCall/loop","iteration":2}])"_json);
  CHECK(mentions(outcome.err, "'loop/pick/then/result#0' (Mul) in iteration 2 of 'loop'"));
  const auto failed = std::ranges::count_if(report["nodes"], [](const auto& node) { return node["passed"] == false; });
  CHECK((failed == 2) == !mentions(reference, "cumulative"));
}

TEST_CASE("a reference's values in loops are all held to") {
  const Nested model;
  Arrays arrays = model.reference();
  const std::string more = "StatefulPartitionedCall/loop/inner/more";
  REQUIRE(arrays.contains(more + "#5"));
  std::string expected;
  SECTION("a value in a nested loop") {
    arrays[more + "#4"] = floats({1}, {0});
    expected = "'loop/inner/more#4' (AddV2) in iteration 3 of 'loop', iteration 1 of 'loop/inner'";
  }
  SECTION("a stack") {
    arrays = {{"y", arrays["y"]}, {"more", floats({6, 1}, {10, 21, 23, 46, 47, 48})}};
    expected = "'loop/inner/more#2' (AddV2) in iteration 2 of 'loop', iteration 1 of 'loop/inner'";
  }
  SECTION("a value too many") {
    arrays[more + "#6"] = floats({1}, {48});
    expected = "the node ran only 6 times";
  }
  SECTION("a number outside a loop") {
    arrays["start#0"] = floats({1}, {9});
    expected = "is in no loop";
  }
  write_arrays(model.path("r.npz"), arrays);
  const Outcome outcome = model.tract("compare --npz r.npz");
  CAPTURE(outcome.err);
  CHECK(outcome.exit_code == 1);
  CHECK(mentions(outcome.err, expected));
}

TEST_CASE("the keys of a saved reference choose a run's outputs, those in loops among them") {
  const Nested model;
  const size_t tensors = model.reference().size() - 2;
  const Outcome outcome = model.tract("run --assert-output-bundle all.npz --json");
  CHECK(outcome.err == "");
  CHECK(json_of(outcome)["checks"].size() == tensors);
}

TEST_CASE("the library feeds and fetches by short names") {
  Model model = load_script(
      "x f32 1\nPartitionedCall PartitionedCall x f=@f\ndef f x -> net/out:y:0\n"
      "net/in Neg x\nnet/out Square net/in:y:0\n",
      {.inputs = {"PartitionedCall/net/in"}, .outputs = {"PartitionedCall/net/out"}});
  Context context = model.set_input("in", Fact(Type::F32, Dims{2})).optimise().start();
  const NamedOutputs outputs = context.run_named({{"net/in", floats({2}, {2, 3})}});
  CHECK(outputs["out"] == floats({2}, {4, 9}));
  CHECK_THROWS_AS(outputs["ut"], UsageError);
}

TEST_CASE("compare says which bodies did not run") {
  const Nested model;
  CHECK(json_of(model.tract("compare --stage type --json"))["not_run"].empty());
  CHECK(json_of(model.tract("compare --stage type --json", 2))["not_run"] ==
        R"([{"node":"StatefulPartitionedCall/loop/pick","body":"then"}])"_json);
  CHECK(mentions(model.tract("compare --stage type", 2).out, "the branch 'then' of 'loop/pick' was not taken"));
  CHECK(mentions(model.tract("compare --stage type", 0).out, "the loop 'loop' ran no iteration"));
}

TEST_CASE("functions that share functions are not looked into for each way to them") {
  constexpr int kLevels = 20;
  std::string script = "x f32 1\np bool\ny If p x p then_branch=@f0 else_branch=@f0\n";
  for (int level = 0; level < kLevels; ++level)
    script +=
        fmt::format("def f{0} x p -> c:output:0\nc If p x p then_branch=@f{1} else_branch=@f{1}\n", level, level + 1);
  const Scratch scratch;
  scratch.write("m.pbtxt", graph_from_script(script + fmt::format("def f{} x p -> n:y:0\nn Neg x\n", kLevels)));
  const Outcome outcome = scratch.shell("tract m.pbtxt compare --stage type -i x=2 -i p=true --json");
  CHECK(outcome.exit_code == 0);
  CHECK(json_of(outcome)["compared"]["inner_tensors"] == kLevels + 1);
}

TEST_CASE("tensors that a store puts in its file come back as they were") {
  const Tensors tensors = {random_tensor({300}, 1), random_tensor({20, 30}, 2), Tensor::scalar(std::string("a")),
                           random_tensor({700}, 3).cast(Type::BF16)};
  std::vector<std::function<Tensor()>> kept;
  {
    TensorStore store(1500);
    for (const Tensor& tensor : tensors) kept.push_back(store.keep(tensor));
  }
  for (size_t i = tensors.size(); i-- > 0;) CHECK(kept[i]() == tensors[i]);
}

}  // namespace
}  // namespace tract::test
