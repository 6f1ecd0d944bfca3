// What the commands do, through the public headers alone.
#include <tract/bench.h>
#include <tract/check.h>
#include <tract/execution.h>
#include <tract/export.h>
#include <tract/inspect.h>
#include <tract/outputs.h>
#include <tract/stream.h>

#include "test/support/catch.h"
#include "test/support/graph_text.h"
#include "test/support/program.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

namespace {

std::string example(const std::string& name) { return source_path("docs/examples/" + name); }

// y = x * factor.
std::string scaling(const std::string& dims, float factor) {
  return GraphText().input("x", dims).constant("k", Tensor::scalar(factor)).node("y", "Mul", {"x", "k"}).text();
}

Streamable pulsed_along_first_axis(const std::string& path, int64_t frames) {
  Model model = Model::load(path);
  return model.set_input(model.inputs()[0].name, {Type::F32, Dims{Dim::symbol("S")}}).pulse(frames);
}

}  // namespace

TEST_CASE("a model is inspected from its path") {
  const Inspection inspection(Model::load(example("digits.pb")));
  CHECK(std::ranges::count(inspection.listing.rows, "Conv2D", &Listing::Row::op) > 0);
  CHECK(total_cost(inspection.listing).parameters > 1000);
}

TEST_CASE("a model is compared from its path") {
  CHECK(compare_model(example("digits.pb"), {.reference = StoredTensors{example("digits_io.npz")}}).holds());
  const Scratch folder;
  const std::string twice = folder.write("twice.pbtxt", scaling("4", 2));
  const auto agrees_with = [&](const std::string& other) {
    return compare_model(twice, {.reference = OtherModel{other}, .values = {.allow_random = true}}).holds();
  };
  CHECK(agrees_with(twice));
  CHECK_FALSE(agrees_with(folder.write("thrice.pbtxt", scaling("4", 3))));
}

TEST_CASE("a model is exported from its path") {
  const Scratch folder;
  VerifiedExport result = export_verified(folder.write("m.pbtxt", scaling("2", 3)));
  CHECK(result.holds());
  result.write(folder.path("new.pb"));
  CHECK(Model::load(folder.path("new.pb")).optimise().start().run({floats({2}, {1, 2})})[0] == floats({2}, {3, 6}));
  result.verification.failures.emplace_back("it differs");
  CHECK_THROWS_WITH(result.write(folder.path("wrong.pb")), ContainsSubstring("not written"));
  CHECK_FALSE(folder.has("wrong.pb"));
}

TEST_CASE("a model is timed from its path, and held to gates") {
  Benchmark benchmark(example("digits.pb"), {}, {.threads = 1});
  const TimingOptions brief{.max_loops = 2, .warmup_loops = 1};
  CHECK(benchmark.measure(brief).iterations == 2);
  CHECK_FALSE(benchmark.profile(1, 1).steps.empty());
  const std::vector workloads = {benchmark.workload()};
  CHECK(measure_with_gates(workloads, brief, {.max_latency_ms = 1e9}).rounds == 1);
  const GatedLatency failed = measure_with_gates(workloads, brief, {.max_latency_ms = 0});
  CHECK(failed.is_too_slow);
  CHECK(failed.rounds == 5);
}

TEST_CASE("steps are recorded, and scores ranked under their labels") {
  Context context = Model::load(example("digits.pb")).optimise({.stage = Stage::Type}).start();
  StepRecorder recorder;
  recorder.keeps_tensors = true;
  context.observe(&recorder);
  const Tensor scores = context.run({Npz(example("digits_io.npz")).read(0)})[0];
  CHECK(recorder.tensors.back().tensor == scores);

  const Scratch folder;
  const Labels labels(folder.write("labels.txt", "cat\ndog\nfox\n"));
  const Ranking ranking = rank_classes(floats({1, 3}, {0.1f, 0.2f, 0.7f}), 2, &labels);
  CHECK(ranking.at(0).at(0).label == "fox");
  CHECK(ranking.at(0).at(1).index == 1);
}

TEST_CASE("a stream's state goes through a file, to another pulse but not to another model") {
  const Scratch folder;
  StreamContext first = pulsed_along_first_axis(example("listener.pb"), 160).start(),
                second = pulsed_along_first_axis(example("listener.pb"), 320).start();
  first.push({random_tensor({960}, 1)});
  first.save_state(folder.path("state.npz"));
  second.load_state(folder.path("state.npz"));
  const Tensors rest = {random_tensor({1500}, 2)};
  CHECK(difference(second.finish(rest)[0], first.finish(rest)[0]) == "");
  StreamContext other = pulsed_along_first_axis(folder.write("m.pbtxt", scaling("?", 2)), 160).start();
  CHECK_THROWS_WITH(other.load_state(folder.path("state.npz")), ContainsSubstring("model"));
}

TEST_CASE("a stream of bytes takes PCM that is cut anywhere") {
  const Scratch folder;
  ByteStream stream(open_model_file(folder.write("m.pbtxt", scaling("?", 2))),
                    {.input_specs = {parse_input_spec("S,f32")}}, {.pulse = PulseOption{"S", 1}, .threads = 1},
                    {SampleFormat::S16, SampleFormat::S16});
  const std::vector<int16_t> samples = {100, -300, 30000}, doubled = {200, -600, 32767};
  std::vector<std::byte> got;
  for (const std::byte& byte : std::as_bytes(std::span(samples)))
    std::ranges::copy(stream.push({&byte, 1}), std::back_inserter(got));
  std::ranges::copy(stream.flush(), std::back_inserter(got));
  CHECK(std::ranges::equal(got, std::as_bytes(std::span(doubled))));
}
