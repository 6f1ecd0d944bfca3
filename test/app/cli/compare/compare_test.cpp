#include <cmath>
#include <filesystem>

#include "core/check/pass_search.h"
#include "core/ops/build.h"
#include "test/app/cli/models.h"

namespace tract::test {
namespace {

// A model, and a reference with its input and every tensor.
struct Recorded : Scratch {
  Recorded() {
    write("m.pbtxt", dense_model());
    REQUIRE(shell("tract m.pbtxt compare --stage type -i 2,4,f32 --random-range 0..1 --save-reference all.npz").err ==
            "");
    const Npz saved(path("all.npz"));
    for (size_t i = 0; i < saved.keys().size(); ++i) arrays[saved.keys()[i]] = saved.read(i);
  }

  Outcome compare(const std::string& flags = {}) const {
    write_arrays(path("r.npz"), arrays);
    return shell("tract m.pbtxt compare --npz r.npz " + flags);
  }

  Arrays arrays;
};

std::vector<std::string> failing_nodes(const Outcome& outcome) {
  std::vector<std::string> names;
  const nlohmann::json report = json_of(outcome);
  for (const auto& node : report["nodes"]) {
    if (!node["passed"]) names.push_back(node["name"]);
  }
  return names;
}

TEST_CASE("compare passes a saved reference, and says how much it compared") {
  const Outcome outcome = Recorded().compare("--json");
  CHECK(outcome.exit_code == 0);
  CHECK(json_of(outcome)["compared"] ==
        R"({"samples":1,"outputs":1,"inner_tensors":6,"elements":56,"skipped_tensors":0})"_json);
}

TEST_CASE("one changed weight shows as one failing node") {
  Recorded recorded;
  recorded.write("old.pbtxt", dense_model());
  recorded.write("m.pbtxt", dense_model(3, 0.5));
  const Outcome outcome = recorded.compare("--json");
  CHECK(outcome.exit_code == 1);
  CHECK(failing_nodes(outcome) == std::vector<std::string>{"dense2"});
  const nlohmann::json first = json_of(outcome)["first_divergence"];
  CHECK(first["op"] == "MatMul");
  CHECK(first["elements_off"] == 2);
  CHECK(first["worst"]["index"][1] == 2);
  CHECK(first["inputs"][1] == R"({"name":"w2","type":"f32","shape":[4,4]})"_json);

  CHECK(failing_nodes(recorded.compare("--json --cumulative")) ==
        std::vector<std::string>{"dense2", "relu2", "dense3", "relu3", "y"});

  const Outcome models = recorded.shell("tract m.pbtxt compare --model old.pbtxt --input-from-npz all.npz --json");
  CHECK(models.exit_code == 1);
  CHECK(failing_nodes(models) == std::vector<std::string>{"w2"});
  CHECK(mentions(models.err, "read by 'dense2'"));
}

TEST_CASE("a faulty reference fails, and the place is named") {
  Recorded recorded;
  Arrays& arrays = recorded.arrays;
  std::string expected;
  SECTION("a NaN") {
    arrays["relu1"].mutable_values<float>()[5] = NAN;
    expected = "'relu1' (Relu): 1 of 8 elements (12.5%) are off; the worst, at [1,1]";
  }
  SECTION("a transposed output") {
    arrays["y"] = arrays["y"].reshaped({4, 2});
    expected = "the output 'y': the shape is [2,4], and the reference's is [4,2]";
  }
  SECTION("a misnamed key") {
    arrays["dense_2"] = arrays["dense2"];
    expected = "did you mean 'dense2'";
  }
  SECTION("a port that the node lacks") {
    arrays["dense2:1"] = arrays["dense2"];
    expected = "there is no 'dense2:1'";
  }
  SECTION("two keys for one tensor") {
    arrays["y:0"] = arrays["dense2"];
    expected = "name one tensor, and differ";
  }
  SECTION("no output") {
    arrays.erase("y");
    expected = "no reference for the output 'y'";
  }
  SECTION("inputs alone") {
    arrays = {{"x", arrays["x"]}};
    expected = "nothing was compared";
  }
  SECTION("no keys") {
    arrays.clear();
    expected = "nothing was compared";
  }
  const Outcome outcome = recorded.compare("-q");
  CAPTURE(outcome.err);
  CHECK(outcome.exit_code == 1);
  CHECK(mentions(outcome.err, expected));
}

TEST_CASE("neither tiny values nor masks hide an error") {
  const Scratch scratch;
  scratch.write("m.pbtxt", GraphText().input("x", "3").node("y", "Identity", {"x"}).text());
  const auto [got, want] = GENERATE(table<std::vector<float>, std::vector<float>>({
      {{0, 0, 0}, {1e-9F, 3e-9F, 1e-9F}},
      {{-INFINITY, 0.5F, 1}, {-INFINITY, 0.51F, 1}},
      {{-1e9F, 0.5F, 1}, {-1e9F, 0.51F, 1}},
      {{-1e4F, 0.5F, -1e4F}, {-1e4F, 0.51F, -1e4F}},
      {{-100, 0.5F, 1}, {-100, 0.502F, 1}},
      {{-1e4F, 0.1F, 0}, {-1e4F, 0, 0}},
      {{1, NAN, 1}, {1, 1, 1}},
  }));
  write_arrays(scratch.path("r.npz"), {{"x", floats({3}, got)}, {"y", floats({3}, want)}});
  const Outcome outcome = scratch.shell("tract m.pbtxt compare --npz r.npz --json");
  CHECK(outcome.exit_code == 1);
  CHECK(mentions(outcome.err, "the output 'y'"));
  CHECK(json_of(outcome)["outputs"][0]["worst"]["index"][0] == 1);
  CHECK(scratch.shell("tract m.pbtxt compare --npz r.npz | head -0; exit ${PIPESTATUS[0]}").exit_code == 1);
}

TEST_CASE("a folder is a data set, which shards cover once") {
  Recorded recorded;
  std::filesystem::create_directory(recorded.path("set"));
  for (const char* name : {"a", "b", "d", "e"}) write_arrays(recorded.path("set/") + name + ".npz", recorded.arrays);
  recorded.arrays["y"].mutable_values<float>()[0] = -100;
  recorded.arrays["y"].mutable_values<float>()[4] = 100;
  write_arrays(recorded.path("set/c<&.npz"), recorded.arrays);
  recorded.write("set/._a.npz", "what macOS leaves");

  const Outcome whole = recorded.shell("tract m.pbtxt compare --npz set --json --junit r.xml");
  CHECK(whole.exit_code == 1);
  CHECK(json_of(whole)["worst_sample"] == "c<&.npz");
  CHECK(json_of(whole)["top1_agreement"] < 1);
  CHECK(json_of(whole)["top1_agreement"] >= 0.8);
  CHECK(mentions(recorded.read("r.xml"), R"(tests="5" failures="1")"));
  CHECK(mentions(recorded.read("r.xml"), "c&#60;&#38;.npz"));

  const auto shard = [&](const std::string& part) {
    const nlohmann::json report = json_of(recorded.shell("tract m.pbtxt compare --npz set --json --shard " + part));
    std::string initials;
    for (const auto& sample : report["samples"]) initials += sample["name"].get<std::string>()[0];
    return initials;
  };
  CHECK(shard("1/2") == "ace");
  CHECK(shard("2/2") == "bd");
  CHECK(shard("0/2") == "bd");
  CHECK(recorded.shell("tract m.pbtxt compare --npz set --shard 7/8").exit_code == 1);
}

TEST_CASE("compare refuses what it cannot honour") {
  const Recorded recorded;
  const auto [flags, code, message] = GENERATE(table<std::string, int, std::string>({
      {"", 2, "takes one reference"},
      {"--tf --npz all.npz", 2, "takes one reference"},
      {"--stage optimize -R", 2, "with itself"},
      {"--npz all.npz --python python3", 2, "needs --tf"},
      {"--npz all.npz --shard 1/2", 2, "a folder"},
      {"--npz . --shard 3/2", 2, "no part 3"},
      {"--npz all.npz --save-reference m.pbtxt", 2, "overwritten"},
      {"--tf --python './no such; touch made'", 3, "pip install tensorflow-cpu"},
      {"--tf --python false", 3, "pip install tensorflow-cpu"},
  }));
  const Outcome outcome = recorded.shell("tract m.pbtxt compare " + flags);
  CAPTURE(flags, outcome.err);
  CHECK(outcome.exit_code == code);
  CHECK(mentions(outcome.err, message));
  CHECK(!recorded.has("made"));
}

// Wrongly, tanh(x) = |x|.
std::optional<Patch> drop_tanh(Match& match) {
  if (match.node.op->name() != "Tanh") return std::nullopt;
  Patch patch(match.graph);
  return match.replace(patch, ops::unary(patch, ops::UnaryFn::Abs, match.input(0)));
}

TEST_CASE("the search finds a faulty pass, and the tensor that it changes") {
  Graph graph;
  GraphBuilder builder(graph);
  const Tensor x = floats({2}, {1, 2});
  const Outlet squashed = ops::unary(builder, ops::UnaryFn::Tanh, graph.add_input("x", Fact::like(x)));
  graph.add_label(squashed, "squashed");
  graph.add_output("y", ops::unary(builder, ops::UnaryFn::Neg, squashed));
  const auto agrees = [](const std::vector<Tensors>& outputs) { return outputs[0][0].values<float>()[1] > -1; };

  Pipeline pipeline{{{"a"}, {"b"}, {"c"}}, {}, {{"d"}, {"e"}}};
  const size_t position = GENERATE(0, 1, 2, 3, 4);
  Pass& faulty = position < 3 ? pipeline.declutter[position] : pipeline.codegen[position - 3];
  faulty.rewrites = {{"drop_tanh", drop_tanh}};
  const std::optional<FaultyPass> found = find_faulty_pass(graph, pipeline, {{x}}, agrees, {});
  REQUIRE(found);
  CHECK(found->pass == faulty.name);
  CHECK(found->tensor == "squashed");
  CHECK(!find_faulty_pass(graph, pipeline, {{x}}, [](const auto&) { return false; }, {}));
}

}  // namespace
}  // namespace tract::test
