#include "core/inspect/bench_options.h"

#include <algorithm>
#include <utility>

#include "core/base/parse.h"
#include "core/data/data_set.h"

namespace tract {
namespace {

constexpr int64_t kMaxSweptThreads = 1024;
constexpr size_t kMaxPoints = 10'000;

void set_once(std::optional<int64_t>& option, int64_t value, const std::string& name) {
  if (std::exchange(option, value)) fail<UsageError>("it does not go with --{}", name);
}

void apply(const std::string& name, const std::string& value, BenchOptions& options) {
  if (name == "threads" || name == "concurrency") {
    const int64_t count = parse_integer(value, 1);
    if (count > kMaxSweptThreads) fail<UsageError>("the limit is {}", kMaxSweptThreads);
    set_once(name == "threads" ? options.run.threads : options.concurrency, count, name);
  } else if (name == "precision") {
    if (options.run.precision != Precision::F32) fail<UsageError>("it does not go with --precision");
    if (options.run.stage.value_or(Stage::Optimize) != Stage::Optimize) fail<UsageError>("it needs the stage optimize");
    options.run.precision = precision_named(value);
    if (options.run.precision == Precision::F32) options.run.keep_f32.clear();
  } else if (name == "batch" && names_data_set(options.model, options.values, options.data)) {
    set_once(options.data.batch, parse_integer(value, 1), name);
  } else if (!options.model.bindings.emplace(name, parse_integer(value, 0)).second) {
    fail<UsageError>("it does not go with --set {}", name);
  }
}

}  // namespace

int BenchOptions::thread_count() const {
  return run.threads ? run.thread_count() : std::max(run.thread_count() / int(concurrency.value_or(1)), 1);
}

Sweep Sweep::parse(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) fail<UsageError>("'{}' is not of the form NAME=a,b,c", text);
  Sweep sweep{text.substr(0, equals), split(text.substr(equals + 1), ',')};
  for (std::string& value : sweep.values) {
    value.erase(value.find_last_not_of(' ') + 1);
    value.erase(0, value.find_first_not_of(' '));
  }
  return sweep;
}

std::vector<SweepPoint> sweep_points(const BenchOptions& options, const std::vector<Sweep>& sweeps) {
  std::vector<SweepPoint> points = {{{}, options}};
  for (const Sweep& sweep : sweeps) {
    if (std::ranges::count(sweeps, sweep.name, &Sweep::name) > 1)
      fail<UsageError>("--sweep {} is given twice", sweep.name);
    if (points.size() * sweep.values.size() > kMaxPoints) fail<UsageError>("a sweep has at most {} points", kMaxPoints);
    for (const SweepPoint& earlier : std::exchange(points, {})) {
      for (const std::string& value : sweep.values) {
        SweepPoint& point = points.emplace_back(earlier);
        point.values.push_back(value);
        try {
          apply(sweep.name, value, point.options);
        } catch (const UsageError& error) {
          fail<UsageError>("--sweep {}: {}", sweep.name, error.what());
        }
      }
    }
  }
  return points;
}

}  // namespace tract
