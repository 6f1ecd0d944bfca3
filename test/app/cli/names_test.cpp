#include "test/app/cli/models.h"

namespace tract::test {
namespace {

const std::string kCall = "StatefulPartitionedCall/";

// Named as an export of TensorFlow 2 is once its calls are inlined.
struct Wrapped : Scratch {
  Wrapped() {
    write("m.pbtxt", GraphText()
                         .input("x", "2")
                         .node(kCall + "net/one/Neg", "Neg", {"x"})
                         .node(kCall + "net/two/PartitionedCall/Neg", "Neg", {kCall + "net/one/Neg"})
                         .node(kCall + "net/PartitionedCall/Square", "Square", {kCall + "net/two/PartitionedCall/Neg"})
                         .node(kCall + "net/PartitionedCall_1/Square", "Square", {kCall + "net/PartitionedCall/Square"})
                         .node(kCall + "y", "Neg", {kCall + "net/PartitionedCall_1/Square"})
                         .node("y", "Abs", {kCall + "y"})
                         .text());
  }
};

TEST_CASE("a short name or a unique suffix names a tensor, and results carry it as written") {
  const auto [name, first] = GENERATE(table<std::string, float>({
      {kCall + "net/one/Neg", -2},
      {"net/one/Neg", -2},
      {"one/Neg:0", -2},
      {"net/two/Neg", 2},
      {"two/PartitionedCall/Neg", 2},
      {"PartitionedCall_1/Square", 16},
      {"y", 16},
      {kCall + "y", -16},
  }));
  const Wrapped model;
  const std::string command = "tract m.pbtxt run -i x=2,3 --output-node " + name;
  const nlohmann::json output = json_of(model.shell(command + " --json"))["outputs"][0];
  CHECK(output["name"] == name);
  CHECK(output["values"][0] == first);
  CHECK(model.shell(command).out.starts_with(name + " f32[2]"));
}

TEST_CASE("a suffix feeds, filters and serves as a key") {
  const Wrapped model;
  CHECK(json_of(model.shell("tract m.pbtxt run -i two/Neg=1,3 --json"))["outputs"][0]["values"][1] == 81);
  CHECK(json_of(model.shell("tract m.pbtxt dump --node-name one/Neg --json"))["nodes"][0]["name"] ==
        kCall + "net/one/Neg");
  CHECK(json_of(model.shell("tract m.pbtxt dump --node-name 'net/t*' --json"))["nodes"].size() == 1);
  write_arrays(model.path("r.npz"),
               {{"x", floats({2}, {1, 2})}, {"one/Neg", floats({2}, {-1, -3})}, {"y", floats({2}, {1, 16})}});
  const Outcome outcome = model.shell("tract m.pbtxt compare --npz r.npz --json");
  CHECK(json_of(outcome)["first_divergence"]["name"] == kCall + "net/one/Neg");
  CHECK(mentions(outcome.err, "diverges is 'net/one/Neg'"));
}

TEST_CASE("a suffix that is ambiguous, or cuts a part of a name, is refused") {
  const auto [flags, message] = GENERATE(table<std::string, std::string>({
      {"--output-node Neg", "'Neg' is ambiguous; write more of the name: 'net/one/Neg', 'net/two/Neg'"},
      {"--node-name Neg", "'Neg' is ambiguous"},
      {"--output-node net/Square", "'net/PartitionedCall/Square', 'net/PartitionedCall_1/Square'"},
      {"--output-node net/Neg", "did you mean 'net/one/Neg' or 'net/two/Neg'?"},
      {"--output-node ne/Neg", "is not a tensor of the model; did you mean 'net/one/Neg'"},
      {"--output-node " + kCall + "nothing", "'" + kCall + "nothing' is not a tensor"},
  }));
  const Outcome outcome = Wrapped().shell("tract m.pbtxt dump " + flags);
  CAPTURE(outcome.err);
  CHECK(outcome.exit_code == 2);
  CHECK(mentions(outcome.err, message));
}

TEST_CASE("text keeps only the call scopes that tell names apart") {
  const Wrapped model;
  const std::string colour = GENERATE("never", "always");
  std::string text = model.shell("tract m.pbtxt run -i x=1,2 --pass type --steps --color " + colour).out;
  text += model.shell("tract m.pbtxt dump --dot m.dot --color " + colour).out;
  text += model.read("m.dot");
  CAPTURE(text);
  CHECK(!mentions(text, kCall + "net"));
  CHECK(!mentions(text, "net/Square"));
  for (const std::string& name : {kCall + "y", std::string("net/two/Neg"), std::string("net/PartitionedCall_1/Square")})
    CHECK(mentions(text, name));
}

}  // namespace
}  // namespace tract::test
