#include <nlohmann/json.hpp>

#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "tract/tract.h"

using namespace tract;
using namespace tract::test;

namespace {

// y = x + (a - b) for two unseeded draws, of which one lies in a branch.
std::string noisy_model(const std::string& seeds = {}) {
  const std::string real = type_attribute("dtype", Type::F32) + seeds;
  return GraphText()
      .input("x", "4")
      .constant("shape", Tensor::of<int32_t>({1}, {4}))
      .constant("axis", Tensor::scalar(0))
      .constant("bound", Tensor::scalar(9.f))
      .node("a", "RandomUniform", {"shape"}, real)
      .node("sum", "Sum", {"x", "axis"})
      .node("is_small", "Less", {"sum", "bound"})
      .node("gate", "Switch", {"x", "is_small"})
      .node("taken", "Identity", {"gate:1"})
      .node("size", "Shape", {"taken"})
      .node("b", "RandomUniform", {"size"}, real)
      .node("less", "Sub", {"taken", "b"})
      .node("merged", "Merge", {"gate", "less"})
      .node("y", "AddV2", {"merged", "a"})
      .text();
}

}  // namespace

TEST_CASE("unseeded ops draw afresh, and the reported seed repeats a run") {
  const Scratch scratch;
  scratch.write("m.pbtxt", noisy_model());
  const auto run = [&](const std::string& options) {
    return nlohmann::json::parse(scratch.shell("tract m.pbtxt run --json " + options).out);
  };
  const nlohmann::json first = run("-R"), second = run("-R");
  CHECK(first.at("outputs") != second.at("outputs"));
  CHECK(run("-R --op-seed " + first.at("op_seed").dump()).at("outputs") == first.at("outputs"));

  const auto of_zeros = [&](const std::string& seed) { return run("-i x:4,f32=0 --seed " + seed).at("outputs"); };
  CHECK(of_zeros("1") == of_zeros("1"));
  CHECK(of_zeros("1") != of_zeros("2"));
  CHECK(of_zeros("1")[0].at("values")[0] != 0);  // the two ops draw different numbers
  CHECK(scratch.shell("tract m.pbtxt run -R --seed 5").out.ends_with("drew with seed 5; --op-seed 5 repeats that\n"));
}

TEST_CASE("an op's own seed is left alone") {
  const Scratch scratch;
  scratch.write("m.pbtxt", noisy_model(int_attribute("seed2", 3)));
  const Outcome outcome = scratch.shell("tract m.pbtxt run -i x:4,f32=0");
  CHECK(outcome.out == scratch.shell("tract m.pbtxt run -i x:4,f32=0").out);
  CHECK(outcome.out.find("seed") == std::string::npos);
  CHECK(scratch.shell("tract m.pbtxt run -i x:4,f32=0 --seed 1").exit_code == 2);
  CHECK(scratch.shell("tract m.pbtxt run -R --op-seed 1").exit_code == 2);
}

TEST_CASE("checks draw alike on both sides, and an export stays unseeded") {
  const Scratch scratch;
  scratch.write("m.pbtxt", noisy_model());
  CHECK(scratch.shell("tract m.pbtxt compare --stage type -R").exit_code == 0);
  REQUIRE(scratch.shell("tract m.pbtxt optimize -o new.pb").exit_code == 0);
  const auto values = [&](const std::string& command) {
    return nlohmann::json::parse(scratch.shell("tract " + command + " -R --json").out).at("outputs")[0].at("values");
  };
  CHECK(values("new.pb run") != values("new.pb run"));
  CHECK(values("new.pb run --seed 7") == values("m.pbtxt run --seed 7"));
}

TEST_CASE("each context draws afresh unless it is given a seed") {
  const Scratch scratch;
  const Runnable model = Model::load(scratch.write("m.pbtxt", noisy_model())).optimise();
  const auto draw = [](Context& context) { return context.run({Tensor::zeros(Type::F32, {4})})[0].owned(); };
  Context one = model.start(), other = model.start();
  CHECK(draw(one) != draw(other));
  one.set_seed(3);
  const Tensor first = draw(one);
  other.thaw(one.freeze());
  const Tensor second = draw(one);
  CHECK(second != first);
  CHECK(draw(other) == second);
  other.set_seed(3);
  CHECK(draw(other) == first);
}
