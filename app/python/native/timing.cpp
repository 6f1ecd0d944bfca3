#include "app/python/native/module.h"
#include "tract/bench.h"

namespace tract::python {
namespace {

nb::object bench(const Path& path, const Options& options, const ValueOptions& values, double seconds) {
  std::optional<Benchmark> benchmark;
  const Latency latency = without_gil(
      [&] { return benchmark.emplace(path, options.model, options.run, values).measure({.max_ms = 1e3 * seconds}); });
  const Timed& timed = benchmark->timed;
  nb::list inputs;
  for (const auto& [name, fact] : timed.inputs) inputs.append(to_tensor_info(name, fact));
  return result_class("Timing")("median"_a = latency.median, "mean"_a = latency.mean, "min"_a = latency.min,
                                "p90"_a = latency.p90, "p99"_a = latency.p99, "max"_a = latency.max,
                                "stddev"_a = latency.stddev, "iterations"_a = latency.iterations,
                                "load"_a = timed.load_seconds, "first_run"_a = timed.first_run_seconds,
                                "inputs"_a = inputs, "notes"_a = to_list(benchmark->notes));
}

nb::list profile(const Path& path, const Options& options, const ValueOptions& values, double seconds) {
  const Profile result =
      without_gil([&] { return Benchmark(path, options.model, options.run, values).profile(seconds); });
  const nb::object make_step = result_class("Step");
  nb::list steps;
  for (const Profile::Step& step : result.steps) {
    steps.append(make_step("name"_a = to_str(step.name), "op"_a = to_str(step.op), "seconds"_a = step.seconds,
                           "calls"_a = step.calls, "multiply_adds"_a = step.multiply_adds));
  }
  return steps;
}

}  // namespace

void bind_timing(nb::module_& module) {
  module.def("bench", bench);
  module.def("profile", profile);
}

}  // namespace tract::python
