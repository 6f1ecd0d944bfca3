#include "core/check/outputs.h"
#include "core/control/submodel.h"
#include "core/ops/build.h"
#include "core/ops/math/matmul.h"
#include "test/app/cli/models.h"

namespace tract::test {
namespace {

constexpr int64_t kRows = 50;

// y [kRows,2] = x times (1, -1) and (1, 1) / 1e4. In the first row of `terms`, the difference cancels.
std::string sums() {
  return GraphText()
      .input("x", "N,2")
      .constant("w", floats({2, 2}, {1, 1e-4F, -1, 1e-4F}))
      .node("y", "MatMul", {"x", "w"})
      .text();
}

Tensor terms() {
  Tensor x = random_tensor({kRows, 2}, 1);
  x.mutable_values<float>()[0] = x.mutable_values<float>()[1] = 5000.3F;
  return x;
}

Tensor computed(const Scratch& scratch, const std::string& model, const Tensor& x) {
  write_arrays(scratch.path("in.npz"), {{"x", x}});
  REQUIRE(scratch.shell("tract " + model + " run --input-from-npz in.npz --save-outputs-npz out.npz").exit_code == 0);
  return Npz(scratch.path("out.npz")).read(0).clone();
}

TEST_CASE("an output may be off by its own rounding noise, and no more") {
  const Scratch scratch;
  scratch.write("m.pbtxt", sums());
  const std::string command =
      GENERATE("compare --npz r.npz", "run --input-from-npz r.npz --assert-output-bundle r.npz");
  const auto check = [&](size_t position, float error, const std::string& flags = {}) {
    Tensor y = computed(scratch, "m.pbtxt", terms());
    y.mutable_values<float>()[position] += error;
    write_arrays(scratch.path("r.npz"), {{"x", terms()}, {"y", y}});
    return scratch.shell("tract m.pbtxt " + command + " " + flags);
  };
  const Outcome noisy = check(0, 1e-3F);
  CHECK(noisy.exit_code == 0);
  CHECK(mentions(noisy.out, "1 of 100 elements past the tolerance, but within rounding noise"));
  CHECK(mentions(check(0, 1e-3F, "--json").out, R"("elements_within_noise":1,)"));
  CHECK(check(0, 1e-3F).out == noisy.out);
  CHECK(check(0, 0.05F).exit_code == 1);
  CHECK(check(0, NAN).exit_code == 1);
  CHECK(check(3, 1e-3F).exit_code == 1);  // another element has no share in that noise
  CHECK(check(0, 1e-3F, "--rtol 5e-4").exit_code == 1);
  CHECK(check(0, 1e-3F, "--atol 1e-4").exit_code == 1);
}

// Of the model on `x`, against its own outputs after `spoil` has changed them.
int verdict_against(const std::string& model, const Tensor& x, const std::function<void(std::span<float>)>& spoil) {
  const Scratch scratch;
  scratch.write("m.pbtxt", model);
  Tensor y = computed(scratch, "m.pbtxt", x);
  spoil(y.mutable_values<float>());
  write_arrays(scratch.path("r.npz"), {{"x", x}, {"y", y}});
  return scratch.shell("tract m.pbtxt compare --npz r.npz").exit_code;
}

TEST_CASE("noise excuses a few lost elements, but not a large share") {
  const auto [rows, exit_code] = GENERATE(std::pair<size_t, int>(2, 0), std::pair<size_t, int>(15, 1));
  Tensor x = terms();
  std::fill_n(x.mutable_values<float>().begin(), 2 * rows, 50000.3F);
  CHECK(verdict_against(sums(), x, [count = rows](std::span<float> y) {
          for (size_t row = 0; row < count; ++row) y[2 * row] += 0.03F;
        }) == exit_code);
}

TEST_CASE("rounding moves a Floor by one step, and never by three") {
  GraphText graph;
  graph.input("x", "N,3").constant("axis", ints({1}, {1})).constant("ten", floats({}, {10}));
  graph.node("mean", "Mean", {"x", "axis"}).node("scaled", "Mul", {"mean", "ten"}).node("y", "Floor", {"scaled"});
  Tensor x = random_tensor({kRows, 3}, 1);
  std::fill_n(x.mutable_values<float>().begin(), 3, 0.7F);
  CHECK(verdict_against(graph.text(), x, [](auto y) { y[0] = y[0] == 7 ? 6 : 7; }) == 0);
  CHECK(verdict_against(graph.text(), x, [](auto y) { y[0] -= 3; }) == 1);
}

TEST_CASE("large values with no gap below them do not hide an error in the small ones") {
  const std::string model = GraphText().input("x", "N").node("y", "Neg", {"x"}).text();
  const Tensor x = floats({10}, {0.5F, -0.3F, 0.8F, 0.2F, 20, 100, 500, 2500, 1e4F, 1e4F});
  CHECK(verdict_against(model, x, [](auto) {}) == 0);
  CHECK(verdict_against(model, x, [](auto y) { y[0] *= 1.01F; }) == 1);
}

TEST_CASE("an inner mean of residuals is nothing but noise") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "4,96").constant("axis", ints({1}, {1})).node("mean", "Mean", {"x", "axis"}, flag("keep_dims"));
  graph.node("residuals", "Sub", {"x", "mean"}).node("rest", "Mean", {"residuals", "axis"}, flag("keep_dims"));
  scratch.write("m.pbtxt", graph.node("y", "Sub", {"residuals", "rest"}).text());
  const Tensor x = random_tensor({4, 96}, 1), y = computed(scratch, "m.pbtxt", x);
  const auto exit_code = [&](double rest, const std::string& flags) {
    write_arrays(scratch.path("r.npz"), {{"x", x}, {"rest", Tensor::filled(Type::F32, {4, 1}, rest)}, {"y", y}});
    return scratch.shell("tract m.pbtxt compare --npz r.npz " + flags).exit_code;
  };
  const std::string flags = GENERATE("", "--cumulative", "--output-node rest");
  CHECK(exit_code(1e-8, flags) == 0);
  CHECK(exit_code(1e-5, flags) == 1);
}

TEST_CASE("a model cannot excuse itself by being noisy") {
  const Scratch scratch;
  scratch.write("right.pbtxt", GraphText().input("x", "200").node("y", "Identity", {"x"}).text());
  GraphText noisy;
  noisy.input("x", "200").constant("large", floats({}, {1e6F})).node("sum", "AddV2", {"x", "large"});
  scratch.write("noisy.pbtxt", noisy.node("y", "Sub", {"sum", "large"}).text());
  const Outcome models = scratch.shell("tract noisy.pbtxt compare --model right.pbtxt -R --save-reference r.npz");
  CHECK(models.exit_code == 1);
  CHECK_FALSE(mentions(models.out, "rounding noise"));
  CHECK(scratch.shell("tract noisy.pbtxt compare --npz r.npz").exit_code == 1);
}

TEST_CASE("a mean that is subtracted too late is not taken for noise") {
  const Scratch scratch;
  const float mean = GENERATE(1e5F, 1e6F, 1e7F);
  GraphText graph;
  graph.input("x", "200").constant("scale", floats({}, {0.7F})).constant("offset", floats({}, {mean * 0.7F}));
  scratch.write("m.pbtxt", graph.node("scaled", "Mul", {"x", "scale"}).node("y", "Sub", {"scaled", "offset"}).text());
  const Tensor x = random_tensor({200}, 1, mean - 2.0, mean + 2.0);
  Tensor y = x.clone();
  for (float& value : y.mutable_values<float>()) value = (value - mean) * 0.7F;
  write_arrays(scratch.path("r.npz"), {{"x", x}, {"y", y}});
  CHECK(scratch.shell("tract m.pbtxt compare --npz r.npz").exit_code == 1);
}

TEST_CASE("whole numbers have no noise") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "1,2").constant("w", floats({2, 1}, {3, 5})).node("sum", "MatMul", {"x", "w"});
  scratch.write("m.pbtxt", graph.node("y", "Floor", {"sum"}).text());
  write_arrays(scratch.path("r.npz"), {{"x", floats({1, 2}, {7, 11})}, {"y", floats({1, 1}, {75})}});
  const Outcome outcome = scratch.shell("tract m.pbtxt compare --npz r.npz --json");
  CHECK(json_of(outcome)["outputs"][0]["elements_off"] == 1);
}

TEST_CASE("a lone quotient or product has one right result") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "4").constant("c", floats({}, {0.3F})).node("part", "RealDiv", {"x", "c"});
  scratch.write("m.pbtxt", graph.node("whole", "Mul", {"part", "c"}).node("y", "Floor", {"whole"}).text());
  const Tensor x = floats({4}, {1, 2, 4, 8});
  Tensor y = computed(scratch, "m.pbtxt", x);
  float& last = y.mutable_values<float>()[3];
  last = last == 8 ? 7 : 8;
  write_arrays(scratch.path("r.npz"), {{"x", x}, {"y", y}});
  CHECK(scratch.shell("tract m.pbtxt compare --npz r.npz").exit_code == 1);
}

TEST_CASE("noise that drowns an output excuses nothing") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "N,2").constant("w", floats({2, 1}, {1, -1}));
  scratch.write("m.pbtxt", graph.node("y", "MatMul", {"x", "w"}).text());
  const Tensor x = random_tensor({kRows, 2}, 1, 1e5, 1e5 + 1);
  Tensor y = computed(scratch, "m.pbtxt", x);
  for (float& value : y.mutable_values<float>()) value += 0.005F;
  write_arrays(scratch.path("r.npz"), {{"x", x}, {"y", y}});
  const Outcome outcome = scratch.shell("tract m.pbtxt compare --npz r.npz");
  CHECK(outcome.exit_code == 1);
  CHECK(mentions(outcome.err, "a fault would not show"));
}

TEST_CASE("an index may be either side of a tie, and nothing else") {
  const Scratch scratch;
  GraphText graph;
  graph.input("x", "1,3")
      .constant("scale", floats({3, 3}, {0.7F, 0, 0, 0, 0.1F, 0, 0, 0, 0.3F}))
      .constant("axis", ints({}, {1}));
  scratch.write("m.pbtxt",
                graph.node("scores", "MatMul", {"x", "scale"}).node("y", "ArgMax", {"scores", "axis"}).text());
  const auto exit_code = [&](int64_t index) {
    write_arrays(scratch.path("r.npz"),
                 {{"x", floats({1, 3}, {0.3F, 0.1F, 0.70000005F})}, {"y", ints({1}, {index}, Type::I64)}});
    return scratch.shell("tract m.pbtxt compare --npz r.npz").exit_code;
  };
  CHECK(exit_code(0) == 0);
  CHECK(exit_code(1) == 1);
  CHECK(exit_code(2) == 0);
}

TEST_CASE("noise is measured inside bodies") {
  const Tensor x = terms();
  Graph body, graph;
  GraphBuilder inner(body), outer(graph);
  const Outlet argument = body.add_input("x", Fact::like(x));
  body.add_output("y", inner.add(make_op<ops::MatMul>(), {argument, inner.constant(floats({2, 1}, {1, -1}))}));
  graph.add_output("y", outer.add(make_op<ops::Submodel>("sums", body), {graph.add_input("x", Fact::like(x))}));
  const UnrewrittenRunner runner(1);
  const Tensor got = runner.run(graph, {{x}})[0][0];
  Tensor want = got.clone();
  want.mutable_values<float>()[0] += 1e-3F;
  const Comparison comparison = compare_outputs({{0, 0, got, want}}, {}, graph, {{x}}, runner)[0];
  CHECK(comparison.holds());
  CHECK(comparison.elements_within_noise == 1);
}

}  // namespace
}  // namespace tract::test
