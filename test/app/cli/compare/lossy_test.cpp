#include <cstring>
#include <filesystem>

#include "core/check/agreement.h"
#include "test/app/cli/models.h"

namespace tract::test {
namespace {

TEST_CASE("each gate passes what meets it, and fails what does not") {
  const Scratch scratch;
  scratch.write("m.pbtxt", GraphText().input("x", "2,2").node("y", "Identity", {"x"}).text());
  // A cosine of 0.98, an SQNR of 13.98 dB, half the elements off, and one row of two that picks another class.
  write_arrays(scratch.path("r.npz"), {{"x", floats({2, 2}, {3, 4, 5, 0})}, {"y", floats({2, 2}, {4, 3, 5, 0})}});
  const auto [flags, code] = GENERATE(table<std::string, int>({
      {"", 1},
      {"--min-cosine 0.979", 0},
      {"--min-cosine 0.981", 1},
      {"--min-sqnr 13.9", 0},
      {"--min-sqnr 14 --min-cosine 0.9", 1},
      {"--max-outliers 50%", 0},
      {"--max-outliers 49", 1},
      {"--max-outliers 0 --atol 1", 0},
      {"--min-cosine 0.9 --atol 0.5", 1},
      {"--min-agreement 50", 0},
      {"--min-agreement 51", 1},
      {"--min-agreement 100 --agreement-top 2", 0},
      {"--agreement-top 2", 2},
      {"--min-cosine 99", 2},
  }));
  CAPTURE(flags);
  CHECK(scratch.shell("tract m.pbtxt compare --npz r.npz " + flags).exit_code == code);
  CHECK(scratch.shell("tract m.pbtxt run --input-from-npz r.npz --assert-output-bundle r.npz " + flags).exit_code ==
        code);
}

TEST_CASE("no gate passes a NaN, other class numbers, or nothing") {
  const Scratch scratch;
  const auto [x, y, flags] = GENERATE(table<Tensor, Tensor, std::string>({
      {floats({3}, {1, NAN, 3}), floats({3}, {1, 2, 3}), "--max-outliers 100"},
      {floats({3}, {0, 0, 0}), floats({3}, {1, 2, 3}), "--min-cosine 0.1"},
      {ints({3}, {900, 901, 902}), ints({3}, {900, 901, 903}), "--min-cosine 0.9"},
      {floats({1}, {1}), floats({1}, {1}), "--min-agreement 0"},
  }));
  scratch.write("m.pbtxt", GraphText().input("x", "N", x.type()).node("y", "Identity", {"x"}).text());
  write_arrays(scratch.path("r.npz"), {{"x", x}, {"y", y}});
  CHECK(scratch.shell("tract m.pbtxt compare --npz r.npz " + flags).exit_code == 1);
}

TEST_CASE("equal scores agree only with the first class") {
  const Agreement agreement =
      Agreement::of(floats({3, 3}, {7, 7, 7, 7, 7, 7, 0, 1, 2}), floats({3, 3}, {1, 0, 0, 0, 1, 0, 1, 0, 0}), 2);
  CHECK(Ints{agreement.rows, agreement.top_1, agreement.top_k} == Ints{3, 1, 2});
}

struct Examples : Scratch {
  Examples() { std::filesystem::copy(source_path("docs/examples"), path("")); }
  Outcome compare(const std::string& flags) const {
    return shell("tract digits.pb compare --model digits_int8.tflite --input-from-npz digits_io.npz " + flags);
  }
};

TEST_CASE("a quantised model fails the strict check with its figures, and passes the gates") {
  const Examples examples;
  const Outcome strict = examples.compare("");
  CHECK(strict.exit_code == 1);
  CHECK(mentions(strict.err, "the cosine is 0.99"));
  CHECK(mentions(strict.err, "--min-sqnr"));
  CHECK(examples.compare("--min-cosine 0.999 --min-agreement 100").exit_code == 0);
  CHECK(examples.shell("tract digits_int8.tflite compare --model digits.pb --min-cosine 0.9").exit_code == 0);
}

TEST_CASE("the layer with a spoilt range ranks first") {
  const Examples examples;
  const auto layer_of = [](const nlohmann::json& report) {
    return *std::ranges::find_if(report["layers"], [](const auto& layer) { return layer["name"] == "conv2/Relu"; });
  };
  const nlohmann::json range = layer_of(json_of(examples.compare("--json")))["range"];
  CHECK(range["clipped_percent"] == 0);
  CHECK(range["used_percent"] > 50);

  // The pool and the reshape after it have the same scale.
  const auto [factor, cause] =
      GENERATE(table<float, std::string>({{0.1F, "saturated"}, {50.F, "of the quantised range is used"}}));
  const auto scale = float((range["high"].get<double>() - range["low"].get<double>()) / 255), spoilt = scale * factor;
  std::string bytes = examples.read("digits_int8.tflite");
  const std::string_view pattern(reinterpret_cast<const char*>(&scale), sizeof scale);
  for (size_t at = 0; (at = bytes.find(pattern, at)) != std::string::npos;)
    std::memcpy(&bytes[at], &spoilt, sizeof spoilt);
  examples.write("digits_int8.tflite", bytes);

  const Outcome outcome = examples.compare("--json");
  CHECK(json_of(outcome)["layers"][0]["name"] == "conv2/Relu");
  CHECK(mentions(outcome.err, cause));
}

TEST_CASE("the price of --precision is given by output and by layer") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "64,256").constant("w1", random_tensor({256, 256}, 1)).constant("w2", random_tensor({256, 256}, 2));
  graph.node("first", "MatMul", {"x", "w1"}).node("relu", "Relu", {"first"}).node("second", "MatMul", {"relu", "w2"});
  scratch.write("m.pbtxt", graph.text());
  const std::string command = "tract m.pbtxt compare --stage type -R --precision int8 ";
  const Outcome strict = scratch.shell(command);
  if (mentions(strict.err, "f32") && strict.exit_code == 0) return;  // this CPU gains nothing from int8, and says so
  CHECK(strict.exit_code == 1);
  CHECK(mentions(strict.out, "top-1 agreement"));
  CHECK(mentions(strict.out, "--keep-f32 first"));

  const Outcome spared = scratch.shell(command + "--keep-f32 first --min-sqnr 30 --json");
  CHECK(spared.exit_code == 0);
  const nlohmann::json layers = json_of(spared)["layers"];
  CHECK(layers[0]["name"] == "second");
  CHECK(layers[1]["relative_rms_error"] < 1e-5);
}

}  // namespace
}  // namespace tract::test
