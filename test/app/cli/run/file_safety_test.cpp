// Files that change while they are in use, and results that would replace other files.
#include "core/tensor/npy.h"
#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"
#include "tract/tract.h"

namespace tract::test {
namespace {

// Enough for the weights to be left in the file, and to reach past its first page.
constexpr int64_t kWidth = 4096;

// live.pb adds 1 to its input, and other.pb, of the same size and age, adds 7.
struct Adders : Scratch {
  Adders() {
    for (const auto& [name, addend] : {std::pair{"live.pb", 1.f}, {"other.pb", 7.f}}) {
      Tensor weights = Tensor::filled(Type::F32, {kWidth}, addend);
      weights.mutable_values<float>()[0] = 0;
      write("m.pbtxt", GraphText().input("x", "?,4096").constant("w", weights).node("y", "Add", {"x", "w"}).text());
      REQUIRE(shell(std::string("tract m.pbtxt optimize -o ") + name).exit_code == 0);
    }
    REQUIRE(shell("touch -r live.pb other.pb && mkfifo to from").exit_code == 0);
  }
};

Tensor zero_rows(int64_t count) { return Tensor::zeros(Type::F32, {count, kWidth}); }
float last_of(const Tensors& outputs) { return outputs[0].values<float>().back(); }

TEST_CASE("the library keeps a model's weights, whatever becomes of its file") {
  const Adders files;
  Model model = Model::load(files.path("live.pb"));
  Context running = model.optimise().start();
  CHECK(last_of(running.run({zero_rows(1)})) == 1);
  int64_t rows = 1;  // a new shape needs a new plan
  for (const char* change : {"cp other.pb live.pb", ": > live.pb"}) {
    REQUIRE(files.shell(change).exit_code == 0);
    CHECK(last_of(running.run({zero_rows(1)})) == 1);
    CHECK(last_of(running.run({zero_rows(++rows)})) == 1);
    CHECK(last_of(model.optimise().start().run({zero_rows(1)})) == 1);
    CHECK(last_of(model.pulse(1, "x_0").start().push({zero_rows(1)})) == 1);
  }
}

TEST_CASE("the library keeps a checkpoint's values") {
  const Scratch files;
  files.shell("cp -r '" + source_path("test/data/tally") + "' model");
  const Model model = Model::load(files.path("model"));
  REQUIRE(files.shell("truncate -c -s 0 model/variables/*.data-*").exit_code == 0);
  const Tensors x = {floats({2}, {1, 1})};
  CHECK(model.optimise().start().run(x)[0] == Model::load(source_path("test/data/tally")).optimise().start().run(x)[0]);
}

TEST_CASE("a running stream keeps its weights") {
  const std::string change = GENERATE("cp other.pb live.pb", ": > live.pb");
  const Outcome outcome = Adders().shell(
      "tract live.pb -i S,4096,f32 --pulse 1 run --stream-io < to > from & exec 3> to 4< from; "
      "turn() { head -c 16384 /dev/zero >&3; timeout 60 head -c 16384 <&4 | tail -c 4 | od -An -f | xargs; }; turn; " +
      change + "; turn; exec 3>&-; wait $!");
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.out == "1\n1\n");
}

TEST_CASE("a command gives no result from a model that is written to meanwhile") {
  const auto [change, is_harmless] = GENERATE(table<std::string, bool>({{"cp other.pb live.pb", false},
                                                                        {"cp -p other.pb live.pb", false},
                                                                        {": > live.pb", false},
                                                                        {"mv other.pb live.pb", true},
                                                                        {"mv live.pb old.pb", true},
                                                                        {"chmod 400 live.pb", true}}));
  const Adders files;
  files.write("x.npy", encode_npy(zero_rows(1)));
  // The input is opened after the model.
  const Outcome outcome = files.shell("tract live.pb run -i x:@to --save-outputs y.npz & exec 3> to; " + change +
                                      "; cat x.npy >&3; exec 3>&-; wait $!");
  CAPTURE(change, outcome.err);
  REQUIRE(outcome.exit_code == (is_harmless ? 0 : 3));
  REQUIRE(files.has("y.npz") == is_harmless);
  if (is_harmless) CHECK(last_of({Npz(files.path("y.npz")).read(0)}) == 1);
  if (!is_harmless) CHECK_THAT(outcome.err, ContainsSubstring("'live.pb' changed while it was being read"));
  CHECK(outcome.out.empty() != is_harmless);
}

TEST_CASE("no result replaces another, or a file that the command reads") {
  const Scratch files;
  files.write("m.pbtxt", GraphText().input("x", "?,2").node("y", "Neg", {"x"}).text());
  REQUIRE(files
              .shell("mkdir set out; tract m.pbtxt compare --stage type -R --save-reference set/1.npz && "
                     "cp set/1.npz far && ln -s ../far set/2.npz && ln -s set alias && ln -s new ahead && "
                     "ln -s ../set/1.npz out/1.npz && cp -r '" +
                     source_path("test/data/vocabulary") +
                     "' saved && "
                     "tract m.pbtxt -i S,2,f32 --pulse 1 run -R --save-state s")
              .exit_code == 0);
  const std::string listing = "find . -type f ! -name '.*' -exec cksum {} + | sort", before = files.shell(listing).out;
  for (const std::string words :
       {"m.pbtxt run -R --save-outputs new --save-steps ./new", "m.pbtxt run -R --save-outputs new --save-steps ahead",
        "m.pbtxt run -R --save-outputs set/new --save-steps alias/new", "m.pbtxt --dot new --html out/../new",
        "m.pbtxt run -R --save-png y=new --save-outputs new",
        "m.pbtxt compare --stage type -R --save-reference new --junit new",
        "m.pbtxt compare --npz set --junit set/1.npz", "m.pbtxt compare --npz set/ --junit alias/3.npz",
        "m.pbtxt compare --npz set --junit far", "m.pbtxt compare --npz set --save-reference alias",
        "m.pbtxt compare --npz set --save-reference out",
        "m.pbtxt compare --npz set --save-reference new/ --junit new/1.npz",
        "m.pbtxt compare --npz set/1.npz --input-from-npz alias --save-reference set",
        "m.pbtxt -i S,2,f32 --pulse 1 run -R --load-state s --save-outputs s",
        "m.pbtxt -i S,2,f32 --pulse 1 run --stream-io --save-state far < far", "saved --dot saved/assets/words.txt",
        "m.pbtxt -i S,2,f32 --pulse 1 run --stream-io --save-state far >> far",
        "saved/saved_model.pb --dot saved/assets/words.txt"}) {
    const Outcome outcome = files.shell("tract " + words);
    CAPTURE(words, outcome.err);
    CHECK(outcome.exit_code == 2);
    CHECK_THAT(outcome.err, ContainsSubstring("would"));
  }
  CHECK(files.shell(listing).out == before);
  for (const std::string words :
       {"compare --npz set --junit set/report.xml", "compare --npz set --junit set/report.xml --save-reference copy",
        "run -R --save-outputs /dev/null --save-steps /dev/null",
        "-i S,2,f32 --pulse 1 run -R --load-state s --save-state ./s"}) {
    CAPTURE(words);
    CHECK(files.shell("tract m.pbtxt " + words).exit_code == 0);
  }
}

}  // namespace
}  // namespace tract::test
