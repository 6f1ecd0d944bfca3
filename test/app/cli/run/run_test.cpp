#include "app/cli/render/json.h"
#include "core/base/error.h"
#include "core/model/inputs/input_spec.h"
#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;
using app::Json;

namespace {

// y = x * gain, where gain defaults to 2.
struct Doubler : Scratch {
  Doubler() {
    write("m.pbtxt", GraphText()
                         .input("x", "?,2")
                         .constant("two", floats({}, {2}))
                         .node("gain", "PlaceholderWithDefault", {"two"},
                               type_attribute("dtype", Type::F32) + attribute("shape", "shape {}"))
                         .node("y", "Mul", {"x", "gain"})
                         .text());
    write_npz(path("io.npz"), {{"x", floats({1, 2}, {1, 2}).cast(Type::F64)}, {"y:0", floats({1, 2}, {2, 4})}});
  }

  Json values(const std::string& options) const {
    return Json::parse(shell("tract m.pbtxt run --json " + options).out)["outputs"].back()["values"];
  }
};

}  // namespace

TEST_CASE("input specs") {
  const auto fact = [](const char* text) { return parse_input_spec(text).fact.to_string(); };
  CHECK(fact("1x224x224x3xf32") == "f32[1,224,224,3]");
  CHECK(fact("x:2*S+1, _ ,max(N,1),i64") == "i64[S*2+1,?,max(N,1)]");
  CHECK(fact("flag:bool") == "bool[]");
  CHECK(fact("x_0") == "?[x_0]");
  CHECK(parse_input_spec("a/b:1:3,f32=1,2,3").name == "a/b:1");
  CHECK(parse_input_spec("x:@c:/a=b.npy").file == "c:/a=b.npy");
  for (const char* bad : {"x:2,3*,f32", "x:-1,f32", "x:2,float32", "x:f32,2", "x:2,,f32"})
    CHECK_THROWS_AS(fact(bad), UsageError);
}

TEST_CASE("inputs come from specs, files, bundles and draws") {
  const Doubler model;
  model.write("x.npy", encode_npy(floats({1, 2}, {5, 6})));
  write_npz(model.path("gain.npz"), {{"x", floats({1, 2}, {1, 2})}, {"gain", floats({}, {10})}});
  write_npz(model.path("turns.npz"),
            {{"turn_0/x", floats({1, 2}, {0, 0})}, {"turn_1/x", floats({2, 2}, {1, 2, 3, 4})}});
  CHECK(model.values("-i 1,2,f32=3,4") == Json{6, 8});
  CHECK(model.values("-i x:@x.npy --fix gain=3") == Json{15, 18});
  CHECK(model.values("--input-from-npz gain.npz") == Json{10, 20});
  CHECK(model.values("--input-from-npz turns.npz") == Json{2, 4, 6, 8});
  CHECK(model.values("--random-range x=7..7 --set x_0=2") == Json{14, 14, 14, 14});
  CHECK(model.values("-R --seed 1") == model.values("-R --seed 1"));
  CHECK(model.values("-R --seed 1") != model.values("-R --seed 2"));
}

TEST_CASE("each outcome has its exit code, its message and one JSON document") {
  const Doubler model;
  const std::string digits = Scratch().shell("cat '" + source_path("docs/examples/digits.pb") + "'").out;
  model.write("cut.pb", digits.substr(0, digits.size() / 2));
  model.write("odd.pbtxt", GraphText().input("x", "2").node("y", "Mystery", {"x"}).text());
  write_npz(model.path("wide.npz"), {{"x", floats({1, 3}, {1, 2, 3})}});
  write_npz(model.path("wrong.npz"), {{"y", floats({1, 2}, {2, 5})}});
  write_npz(model.path("misnamed.npz"), {{"yy", floats({1, 2}, {2, 4})}});
  write_npz(model.path("empty.npz"), {});
  const std::string check = "m.pbtxt run --input-from-npz io.npz --assert-output-bundle ";
  const std::vector<std::tuple<std::string, int, std::string>> outcomes = {
      {check + "io.npz", 0, ""},
      {"run -O --threads 1 m.pbtxt -R", 0, ""},
      {check + "wrong.npz", 1, "at [0,1], is 4 and should be 5"},
      {check + "misnamed.npz", 1, "did you mean 'y'"},
      {check + "empty.npz", 1, "nothing was compared"},
      {"m.pbtxt run -i x:1,2,f32=1,nan --assert-sane-floats", 1, "nan at element 1"},
      {"m.pbtxt run -R --output-node yy", 2, "did you mean 'y'"},
      {"m.pbtxt run -R --turbo", 2, "unknown option '--turbo'"},
      {"m.pbtxt run -R --atol 1", 2, "--assert-output-bundle"},
      {"m.pbtxt run -R --set T=1", 2, "no input has the symbol 'T'"},
      {"m.pbtxt run -R --threads 0", 2, "--threads"},
      {"list-ops --threads 2", 2, "unknown option"},
      {"cut.pb run -R", 3, "truncated"},
      {"odd.pbtxt run -R", 3, "at 'y' (Mystery)"},
      {"m.pbtxt run", 3, "input 'x' f32[x_0,2] has no value"},
      {"m.pbtxt run --input-from-npz wide.npz", 3, "it is f32[1,3], and the model takes f32[x_0,2]"},
      {"m.pbtxt run -R --set x_0=100000 --max-memory 100K", 3, "memory"},
      {"m.pbtxt run -R --save-outputs no/such/folder.npz", 3, "cannot write"},
  };
  for (const auto& [arguments, code, message] : outcomes) {
    CAPTURE(arguments);
    const Outcome outcome = model.shell("tract --json " + arguments);
    CHECK(outcome.exit_code == code);
    CHECK_THAT(outcome.err, ContainsSubstring(message));
    const Json document = Json::parse(outcome.out);
    CHECK(document["schema"] == 1);
    CHECK(document.contains("error") == (code > 1));
  }
}

TEST_CASE("no command writes over a file that it reads, or over a checkpoint") {
  const Doubler model;
  model.write("x.npy", encode_npy(floats({1, 2}, {5, 6})));
  model.shell("cp -r '" + source_path("test/data/vocabulary") + "' saved");
  const std::string sums = "cat *.np? m.pbtxt saved/*.pb saved/variables/* | cksum", before = model.shell(sums).out;
  for (const std::string arguments :
       {"m.pbtxt run -R --save-outputs-npz m.pbtxt", "m.pbtxt run --input-from-npz io.npz --save-steps ./io.npz",
        "m.pbtxt run -R --assert-output-bundle io.npz --save-outputs-npz io.npz",
        "m.pbtxt run -i x:@x.npy --save-png y=x.npy", "m.pbtxt bench --trace m.pbtxt",
        "saved compare --stage type --junit saved/saved_model.pb",
        "saved optimize -o saved/variables/variables.index"}) {
    CAPTURE(arguments);
    const Outcome outcome = model.shell("tract " + arguments);
    CHECK(outcome.exit_code == 2);
    CHECK_THAT(outcome.err, ContainsSubstring("would be overwritten"));
  }
  CHECK(model.shell(sums).out == before);
}

TEST_CASE("an error that JSON has no number for is a string") {
  const std::string command = "tract m.pbtxt run --json -i x:1,2,f32=1,inf --assert-output-bundle io.npz";
  CHECK(Json::parse(Doubler().shell(command).out)["checks"][0]["max_absolute_error"] == "inf");
}

TEST_CASE("outputs and steps are saved under the names that were asked for") {
  const Doubler model;
  REQUIRE(
      model
          .shell(
              "tract m.pbtxt run -q --input-from-npz io.npz --output-node y:0 --save-outputs o.npz --save-steps s.npz")
          .exit_code == 0);
  CHECK(Npz(model.path("o.npz")).keys() == std::vector<std::string>{"y:0"});
  CHECK(Npz(model.path("s.npz")).read(0) == floats({1, 2}, {2, 4}));
}

TEST_CASE("a closed pipe is quiet, and keeps a failed check failed") {
  const Doubler model;
  const std::string run = "tract m.pbtxt run -R --set x_0=100000 --dump";
  const Outcome passed = model.shell("set -o pipefail; " + run + " | head -c 1");
  CHECK(passed.exit_code == 0);
  CHECK(passed.err == "");
  CHECK(model.shell("set -o pipefail; " + run + " --assert-output-bundle io.npz | head -c 1").exit_code == 1);
}

TEST_CASE("a full disk leaves the old file whole") {
  const Doubler model;
  model.write("o.npz", "old");
  CHECK(model.shell("ulimit -f 8; tract m.pbtxt run -q -R --set x_0=100000 --save-outputs o.npz").exit_code == 3);
  CHECK(model.shell("cat o.npz*").out == "old");
}

TEST_CASE("names from a model cannot drive the terminal or the shell") {
  const Scratch scratch;
  const std::string name = "y\x1b[2J'$(touch made)\n\xff";
  scratch.write("m.pbtxt", GraphText().input("x", "1").node(name, "Neg", {"x"}).text());
  CHECK(scratch.shell("tract m.pbtxt run -R").out.find('\x1b') == std::string::npos);
  CHECK(Json::accept(scratch.shell("tract m.pbtxt run -R --json").out));
  CHECK(scratch.shell("printf %s " + shell_word(name)).out == name);
}

TEST_CASE("the man page and the completions know every command's flags") {
  const Scratch scratch;
  CHECK_THAT(scratch.shell("tract generate --man").out, ContainsSubstring("\\-\\-assert\\-output\\-bundle"));
  const std::string complete =
      "source <(tract generate --bash); COMP_WORDS=(tract m.pb run --assert-s); COMP_CWORD=3; _tract; ";
  CHECK(scratch.shell(complete + "echo ${COMPREPLY[@]}").out == "--assert-sane-floats\n");
}

TEST_CASE("an assigned variable is exported as an optional input and an output") {
  const Scratch scratch;
  REQUIRE(
      scratch.shell("tract '" + source_path("test/data/tally") + "' optimize --require-verified -o m.pb").exit_code ==
      0);
  const auto next = [&](const std::string& options) {
    const std::string run = "tract m.pb run --json -i x:2,f32=1,2 --output-node Variable_1/next ";
    return Json::parse(scratch.shell(run + options).out)["outputs"][0]["values"];
  };
  CHECK(next("") == Json{12, 14});
  CHECK(next("-i Variable_1:2,f32=0,100") == Json{2, 104});
}
