#include "core/inspect/speedup.h"
#include "core/inspect/timing.h"
#include "core/runtime/profiler.h"
#include "test/app/cli/models.h"

#include <utility>

namespace tract::test {
namespace {

struct Bench : Scratch {
  Bench() { write("m.pbtxt", dense_model()); }
  Outcome operator()(const std::string& flags) const { return shell("tract m.pbtxt bench --max-loops 50 " + flags); }
};

TEST_CASE("bench reports its figures and their conditions") {
  const Bench bench;
  const nlohmann::json report = json_of(bench("--json --threads 1 --set x_0=3 --profile --trace t.json"));
  CHECK(report["iterations"] == 50);
  CHECK(report["threads"] == 1);
  CHECK(report["inputs"] == R"([{"name":"x","type":"f32","shape":[3,4]}])"_json);
  double below = 0;
  for (const char* figure : {"min", "median", "p90", "p99", "max"})
    CHECK(std::exchange(below, report["latency_ms"][figure].get<double>()) <= report["latency_ms"][figure]);
  for (const char* figure : {"load_ms", "first_run_ms", "peak_rss_mib"}) CHECK(report[figure] > 0);

  int64_t multiply_adds = 0;
  for (const auto& node : report["profile"]["nodes"]) multiply_adds += node["multiply_adds"].get<int64_t>();
  CHECK(multiply_adds == 3 * (3 * 4 * 4));
  CHECK(mentions(report["profile"]["nodes"].dump(), "dense2"));
  CHECK(nlohmann::json::parse(bench.read("t.json"))["traceEvents"][0]["ph"] == "X");
  CHECK(bench("--machine-friendly").out.starts_with("real: 0."));
  CHECK(json_of(bench("--json --vs m.pbtxt"))["vs"]["iterations"] == 50);
}

TEST_CASE("bench gates on a baseline of the same conditions") {
  const Bench bench;
  const nlohmann::json recorded = json_of(bench("--json"));
  const auto [pointer, value, code, message] = GENERATE(table<std::string, nlohmann::json, int, std::string>({
      {"/latency_ms/median", 1e6, 0, ""},
      {"/latency_ms/median", 1e-9, 1, "the limit is 10%"},
      {"/latency_ms/median", "fast", 3, "not the JSON of a finished bench"},
      {"/threads", 999, 3, "threads: 999 there"},
      {"/cpu", "another", 3, "cpu: \"another\" there"},
      {"/isa", "mmx", 3, "isa"},
      {"/inputs/0/shape/0", 8, 3, "inputs"},
      {"/schema", 2, 3, "has schema 2"},
      {"", 3, 3, "not the JSON of a finished bench"},
  }));
  nlohmann::json baseline = recorded;
  baseline[nlohmann::json::json_pointer(pointer)] = value;
  bench.write("b.json", "\xEF\xBB\xBF" + baseline.dump(2));
  const Outcome outcome = bench("--baseline b.json --max-regression 10");
  CAPTURE(pointer, outcome.err);
  CHECK(outcome.exit_code == code);
  CHECK(mentions(outcome.err, message));
}

TEST_CASE("bench gates on latency, and refuses flags that it cannot honour") {
  const Bench bench;
  CHECK(bench("--max-latency 1e6").exit_code == 0);
  CHECK(bench("--max-latency 1e-9").exit_code == 1);
  CHECK(bench("--max-regression 10").exit_code == 2);
  CHECK(bench("--machine-friendly --json").exit_code == 2);
}

TEST_CASE("a sweep has a row for each combination and model") {
  const Bench bench;
  const nlohmann::json report =
      json_of(bench("--sweep x_0=1,8 --sweep threads=1,2 --vs m.pbtxt --csv t.csv --markdown t.md --json"));
  REQUIRE(report["points"].size() == 4);
  CHECK(report["points"][2]["sweep"] == R"({"x_0":8,"threads":1})"_json);
  CHECK(report["points"][2]["inputs"][0]["shape"][0] == 8);
  CHECK(report["points"][3]["threads"] == 2);
  CHECK(bench.read("t.csv").starts_with("model,x_0,threads,precision,"));
  CHECK(bench.shell("wc -l < t.csv; wc -l < t.md").out == "9\n10\n");
  for (const char* flags : {"x_0", "x_0=a", "M=1,2", "threads=0", "precision=f8", "threads=1 --threads 2"})
    CHECK(bench(std::string("--sweep ") + flags).exit_code == 2);
}

TEST_CASE("several callers share one model") {
  const nlohmann::json report = json_of(Bench()("--concurrency 3 --json"));
  CHECK(report["concurrency"] == 3);
  CHECK(report["items_per_second"] > 0);
}

TEST_CASE("a ratio is a difference only if the slices that ran side by side agree on it") {
  const auto speedup = [](const std::vector<double>& others) {
    Latency own, other;
    own.median = 1;
    own.slice_medians.assign(others.size(), 1);
    other.median = quantile(others, 0.5);
    other.slice_medians = others;
    return speedup_over(own, other);
  };
  CHECK(speedup({1.1, 1.2, 1.1, 1.3, 1.1, 1.2, 1.1}).is_significant());
  CHECK(!speedup({1.1, 1.2, 0.9, 1.3, 0.8, 1.2, 1.1}).is_significant());
  CHECK(!speedup({2, 2, 2}).interval);
}

TEST_CASE("exactly the iterations that are asked for are run") {
  int64_t done = 0;
  const std::vector<Workload> workloads = {[&](int64_t count) { done += count; }};
  CHECK(measure(workloads, {.max_loops = 1001, .warmup_loops = 7})[0].iterations == 1001);
  CHECK(done == 1008);
}

TEST_CASE("quantiles interpolate") {
  CHECK(quantile({4, 1, 3, 2}, 0.5) == 2.5);
  CHECK(quantile({4, 1, 3, 2}, 1) == 4);
  CHECK(quantile({7}, 0.99) == 7);
}

}  // namespace
}  // namespace tract::test
