#include "test/app/cli/models.h"

namespace tract::test {
namespace {

// state -> factor * state, and a second output, under a signature that has the key "state" on both sides.
std::string stateful_model(float factor) {
  GraphText graph;
  graph.input("old", "2").constant("factor", floats({}, {factor}));
  graph.node("new", "Mul", {"old", "factor"}).node("negated", "Neg", {"old"});
  const auto entry = [](const std::string& side, const std::string& key, const std::string& tensor) {
    return side + " { key: '" + key + "' value { name: '" + tensor + ":0' dtype: DT_FLOAT } } ";
  };
  return "meta_graphs { meta_info_def { tags: 'serve' } graph_def { " + graph.text() +
         " } signature_def { key: 'serving_default' value { " + entry("inputs", "state", "old") +
         entry("outputs", "state", "new") + entry("outputs", "y", "negated") + "} } }";
}

TEST_CASE("a key that names an input and an output is fed, saved and compared") {
  const Scratch scratch;
  scratch.shell("mkdir right wrong");
  scratch.write("right/saved_model.pbtxt", stateful_model(2));
  scratch.write("wrong/saved_model.pbtxt", stateful_model(3));
  const Tensor state = floats({2}, {1, 2}), y = floats({2}, {-1, -2});
  write_arrays(scratch.path("in.npz"), {{"state", state}});
  write_arrays(scratch.path("out.npz"), {{"state", floats({2}, {2, 4})}, {"y", y}});
  write_arrays(scratch.path("half.npz"), {{"state", state}, {"y", y}});
  REQUIRE(scratch.shell("tract right compare --stage type -R --save-reference both.npz").exit_code == 0);
  REQUIRE(scratch.shell("tract right optimize --require-verified -o frozen.pb").exit_code == 0);

  for (const std::string command :
       {"compare --npz out.npz --input-from-npz in.npz", "compare --npz out.npz -i state:2,f32=1,2",
        "compare --npz both.npz", "compare --npz both.npz --input-from-npz both.npz", "compare --model right -R",
        "compare --model frozen.pb -R", "run --input-from-npz in.npz --assert-output-bundle out.npz",
        "run --input-from-npz both.npz --assert-output-bundle both.npz"}) {
    CAPTURE(command);
    CHECK(scratch.shell("tract right " + command).exit_code == 0);
    CHECK(scratch.shell("tract wrong " + command).exit_code == 1);
  }
  for (const std::string command :
       {"compare --npz half.npz", "run --input-from-npz half.npz --assert-output-bundle half.npz"}) {
    const Outcome outcome = scratch.shell("tract right " + command);
    CHECK(outcome.exit_code == 1);
    CHECK(mentions(outcome.err, "or the output as 'new'"));
  }
}

TEST_CASE("an output of NaN or of no elements proves nothing") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "4").node("fine", "Neg", {"x"}).node("y", "Log", {"x"});
  graph.constant("zero", floats({}, {0}))
      .node("positive", "Greater", {"x", "zero"})
      .node("found", "Where", {"positive"});
  scratch.write("m.pbtxt", graph.text());
  const std::string blank = GENERATE("y", "found"), alone = "tract m.pbtxt --output-node " + blank;
  const std::string both = alone + " --output-node fine", drawn = " --random-range=-2..-1";
  for (const std::string& command :
       {alone + " compare --stage type --save-reference r.npz" + drawn, both + " compare --stage type" + drawn,
        alone + " compare --npz r.npz", alone + " run --input-from-npz r.npz --assert-output-bundle r.npz",
        alone + " optimize --require-verified --input-from-npz r.npz"}) {
    const Outcome outcome = scratch.shell(command);
    CAPTURE(command, outcome.err);
    CHECK(outcome.exit_code == 1);
    CHECK(mentions(outcome.err, "proves nothing"));
  }
  CHECK(scratch.shell(both + " compare --stage type --input-from-npz r.npz").exit_code == (blank == "y" ? 1 : 0));
  CHECK(scratch.shell(both + " compare --stage type --random-range 1..2").exit_code == 0);
}

TEST_CASE("inner tensors do not make up for outputs") {
  const Scratch scratch;
  scratch.write("m.pbtxt", GraphText().input("x", "4").node("y", "Neg", {"x"}).text());
  CHECK(scratch.shell("tract m.pbtxt --output-node x compare --stage type -R").exit_code == 1);
}

TEST_CASE("an output that either model lacks fails") {
  const Scratch scratch;
  GraphText graph;
  scratch.write("one.pbtxt", graph.input("x", "4").node("y", "Neg", {"x"}).text());
  scratch.write("two.pbtxt", graph.node("z", "Exp", {"x"}).text());
  for (const std::string models : {"one.pbtxt compare --model two.pbtxt", "two.pbtxt compare --model one.pbtxt"}) {
    const Outcome outcome = scratch.shell("tract " + models + " -R");
    CHECK(outcome.exit_code == 1);
    CHECK(mentions(outcome.err, "the output 'z'"));
    CHECK(scratch.shell("tract " + models + " -R --output-node y").exit_code == 0);
  }
}

std::string notes_of(const GraphText& graph, const std::string& command) {
  const Scratch scratch;
  scratch.write("m.pbtxt", graph.text());
  const Outcome outcome = scratch.shell("tract m.pbtxt " + command);
  CAPTURE(outcome.err);
  CHECK(outcome.exit_code == 0);
  return outcome.out;
}

TEST_CASE("ids are drawn within all that they index") {
  GraphText graph;
  graph.input("ids", "2,8", GENERATE(Type::I64, Type::F32))
      .node("cast", "Cast", {"ids"}, type_attribute("DstT", Type::I32));
  graph.constant("flat", ints({1}, {-1})).node("row", "Reshape", {"cast", "flat"});
  graph.constant("table", random_tensor({100, 2}, 1)).node("y", "Gather", {"table", "row"});
  CHECK(mentions(notes_of(graph, "run -R"), "drawn from 0..99 "));
  graph.constant("two", ints({}, {2})).node("shifted", "AddV2", {"row", "two"});
  graph.constant("small", random_tensor({50, 2}, 1)).node("z", "Gather", {"small", "shifted"});
  CHECK(mentions(notes_of(graph, "run -R"), "drawn from 0..47 "));
  CHECK(mentions(notes_of(graph, "run --random-range 3..4"), "drawn from 3..4 "));
}

TEST_CASE("masks are ones, by their name or by their use") {
  GraphText graph;
  graph.input("attention_mask", "1,4", Type::I32).node("same", "Identity", {"attention_mask"});
  graph.input("keep", "1,4").constant("one", floats({}, {1})).constant("hidden", floats({}, {-1e4F}));
  graph.node("drop", "Sub", {"one", "keep"}).node("bias", "Mul", {"drop", "hidden"});
  const std::string notes = notes_of(graph, "run -R");
  CHECK(mentions(notes, "'attention_mask' i32[1,4] is all ones"));
  CHECK(mentions(notes, "'keep' f32[1,4] is all ones"));
}

TEST_CASE("optimize verifies where the model's constants lie") {
  const auto applying = [](const std::string& op, const Tensor& constant, const std::string& dims = "8,2") {
    return GraphText().input("x", dims).constant("c", constant).node("y", op, {"x", "c"});
  };
  CHECK(mentions(notes_of(applying("Sub", floats({}, {1e6F})), "optimize"), "from 999998..1000002 "));
  CHECK(mentions(notes_of(applying("Sub", floats({2}, {1e6F, 50})), "optimize"), "from 48..1000002, each channel"));
  CHECK(mentions(notes_of(applying("Minimum", floats({}, {4000})), "optimize"), "from 2000..6000 "));
  CHECK(mentions(notes_of(applying("Mul", floats({}, {0.7F}), "1,4,4,3"), "optimize"), "from 0..255 "));
  CHECK_FALSE(mentions(notes_of(applying("Minimum", floats({}, {4000})), "optimize --random-range 0..1"), "6000"));
}

}  // namespace
}  // namespace tract::test
