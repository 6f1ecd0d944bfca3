// SavedModels with no signature, in numbered versions, and made of links.

#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

namespace {

Outcome on_functions(const std::string& words) {
  return Scratch().shell("tract " + source_path("test/data/functions") + " " + words);
}

}  // namespace

TEST_CASE("with no signature, the most general trace of __call__ for inference runs") {
  CHECK_THAT(on_functions("run -i x:2=3,4").out, ContainsSubstring("output_0") && ContainsSubstring("6.5, 8.5"));
  CHECK_THAT(on_functions("--function __call__:0 run -i x:2=3,4").out, ContainsSubstring("106.5, 108.5"));
  CHECK_THAT(on_functions("--function __call__:1 run -i x:2=3,4").out, ContainsSubstring("18.5, 32.5"));
}

TEST_CASE("a function finds its variables and tables, and names its results") {
  CHECK_THAT(on_functions("--function inner --output-node sum run -i y:2=3,4").out, ContainsSubstring("13, 14"));
  CHECK_THAT(on_functions("--function inner.__call__ --output-node minus run -i y:2=3,4").out,
             ContainsSubstring("-3, -4"));
  CHECK_THAT(on_functions("--function look_up:1 run -i key:2,i32=1,5").out,
             ContainsSubstring("7, -1") && ContainsSubstring("output_2"));
}

TEST_CASE("a function that is wrong or ambiguous lists the choices") {
  const auto [words, message] = GENERATE(table<std::string, std::string>({
      {"--function lookup", "'__call__', 'look_up', 'inner.__call__'"},
      {"--function look_up", "look_up:1 takes key i32[2]"},
      {"--function __call__:9", "training=True"},
      {"--function inner --signature serving_default", "not both"},
  }));
  const Outcome outcome = on_functions(words + " run -R");
  CHECK(outcome.exit_code == 2);
  CHECK_THAT(outcome.err, ContainsSubstring(message));
  CHECK(Scratch().shell("tract " + source_path("docs/examples/digits.pb") + " --function f").exit_code == 2);
}

TEST_CASE("a folder of numbered versions opens the latest, which is not overwritten") {
  const Scratch scratch;
  scratch.shell("mkdir -p m/11 && cp -r " + source_path("test/data/functions") + " m/9 && cp -r " +
                source_path("test/data/tally") + " m/10");
  const Outcome outcome = scratch.shell("tract m run -i x:2=1,2");
  CHECK_THAT(outcome.out, ContainsSubstring("12, 14"));
  CHECK_THAT(outcome.err, ContainsSubstring("version 10"));
  CHECK(scratch.shell("tract m optimize -o m/10/saved_model.pb").exit_code == 2);
}

TEST_CASE("a model may be made of links, but its assets stay its own") {
  const Scratch scratch;
  scratch.shell("cp -r " + source_path("test/data/vocabulary") + R"( real && cp -rs "$PWD/real" tree &&
      mkdir -p blobs cache/assets cache/variables && ln -s real/saved_model.pb lone.pb &&
      for f in $(cd real && find . -type f); do
        cp real/$f blobs/$(basename $f).blob && ln -s "$PWD/blobs/$(basename $f).blob" cache/$f
      done)");
  const auto run = [&](const std::string& model) {
    return scratch.shell("tract " + model + " --output-node weight run -i ParseExample/ParseExampleV2:1,string=dog");
  };
  for (const char* model : {"tree", "cache", "lone.pb"}) CHECK_THAT(run(model).out, ContainsSubstring("  2\n"));
  scratch.shell("cp real/assets/words.txt real/saved_model.pb . && ln -sf ../../words.txt cache/assets/words.txt");
  CHECK_THAT(run("cache").err, ContainsSubstring("a link out of the model"));
  scratch.shell("ln -sf ../saved_model.pb cache/saved_model.pb");
  CHECK_THAT(run("cache").err, ContainsSubstring("a link out of the model"));
  scratch.shell("rm saved_model.pb");
  CHECK_THAT(run("cache").err, ContainsSubstring("a link to '../saved_model.pb', which is missing"));
}

TEST_CASE("an op of another library says where it comes from") {
  const auto [op, origin] = GENERATE(table<std::string, std::string>({
      {"XlaCallModule", "KERAS_BACKEND=tensorflow"},
      {"WordpieceTokenizeWithOffsets", "tf.text"},
      {"TFText>FastSentencepieceTokenize", "tf.text"},
      {"SimpleMLInferenceOpWithHandle", "Decision Forests"},
  }));
  const Scratch scratch;
  scratch.write("m.pbtxt", GraphText().input("x", "1").node("y", op, {"x"}).text());
  const Outcome outcome = scratch.shell("tract m.pbtxt run -R");
  CHECK(outcome.exit_code == 3);
  CHECK_THAT(outcome.err, ContainsSubstring(op) && ContainsSubstring(origin));
  CHECK_THAT(scratch.shell("tract m.pbtxt").out, ContainsSubstring(origin));
}
