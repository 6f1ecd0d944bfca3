#include "app/cli/bench/report.h"

#include <algorithm>
#include <cmath>

#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
#include "app/cli/version.h"
#include "tract/text.h"

namespace tract::app {
namespace {

std::string timed_text(const Timed& timed, const char* unit, const Style& style) {
  std::string text = style.paint(Ink::Bold, printable(timed.model));
  for (const auto& [name, fact] : timed.inputs)
    text += fmt::format("  {} {}", printable(name), style.paint(Ink::Cyan, fact.to_string()));
  const Latency& l = timed.latency;
  text += fmt::format("\n  load       {}\n  first run  {}\n", describe_seconds(timed.load_seconds),
                      describe_seconds(timed.first_run_seconds));
  text += fmt::format("  median     {} over {}{}\n", style.paint(Ink::Green, describe_seconds(l.median)),
                      counted(l.iterations, unit), l.batch > 1 ? fmt::format(", timed {} at once", l.batch) : "");
  return text + fmt::format("  spread     min {}, p90 {}, p99 {}, max {}; mean {} ± {}\n", describe_seconds(l.min),
                            describe_seconds(l.p90), describe_seconds(l.p99), describe_seconds(l.max),
                            describe_seconds(l.mean), describe_seconds(l.stddev));
}

void add_timed(Json& object, const Timed& timed) {
  const Latency& l = timed.latency;
  object["model"] = timed.model;
  object["inputs"] = Json::array();
  for (const auto& [name, fact] : timed.inputs) object["inputs"].push_back(tensor_json(name, fact));
  object["iterations"] = l.iterations;
  object["iterations_per_sample"] = l.batch;
  object["load_ms"] = timed.load_seconds * 1e3;
  object["first_run_ms"] = timed.first_run_seconds * 1e3;
  for (const auto& [name, seconds] : {std::pair{"min", l.min},
                                      {"median", l.median},
                                      {"mean", l.mean},
                                      {"p90", l.p90},
                                      {"p99", l.p99},
                                      {"max", l.max},
                                      {"stddev", l.stddev}}) {
    object["latency_ms"][name] = seconds * 1e3;
  }
}

// Null if `object` has no such member, or is no object.
Json member(const Json& object, const char* key) { return object.contains(key) ? object[key] : Json(); }

// What has to be equal for two timings to be comparable. The inputs' names do not matter.
Json conditions_of(const Json& document) {
  Json conditions = Json::object();
  for (const char* key : {"cpu", "isa", "threads", "stage", "pulse"}) conditions[key] = member(document, key);
  conditions["inputs"] = Json::array();
  for (const Json& input : member(document, "inputs"))
    conditions["inputs"].push_back(Json::array({member(input, "type"), member(input, "shape")}));
  return conditions;
}

std::string one_line(const Json& value) { return split(json_text(value), '\n')[0]; }

}  // namespace

std::string BenchReport::text(const Style& style) const {
  if (is_machine_friendly) return fmt::format("real: {:.9f}\n", timed.latency.median);
  const std::optional<int64_t>& pulse = timed.pulse;
  const char* unit = pulse ? "pulse" : "run";
  std::string text = notes_text(notes, style);
  if (profile) text += profile_text(*profile, profile_view, style) + "\n";
  text += timed_text(timed, unit, style);
  if (pulse) text += fmt::format("  per frame  {}\n", describe_seconds(timed.latency.median / double(*pulse)));
  text += fmt::format("  memory     {:.1f} MiB at the peak\n", peak_rss_mib);
  if (baseline_seconds) {
    text += fmt::format("  baseline   {}; the change is {:+.1f}%\n", describe_seconds(*baseline_seconds),
                        100 * (timed.latency.median / *baseline_seconds - 1));
  }
  if (other) {
    const double speedup = other->latency.median / timed.latency.median;
    text += timed_text(*other, unit, style);
    text += fmt::format("{} is {:.2f}× as fast as {}\n", printable((speedup >= 1 ? timed : *other).model),
                        std::max(speedup, 1 / speedup), printable((speedup >= 1 ? *other : timed).model));
  }
  return text + fmt::format("{}, {}, {}{}\n", printable(cpu), isa, counted(threads, "thread"),
                            rounds > 1 ? fmt::format("; the best of {} rounds", rounds) : "");
}

void BenchReport::json(Json& document) const {
  document["version"] = version();
  document["notes"] = notes;
  document["cpu"] = cpu;
  document["isa"] = isa;
  document["threads"] = threads;
  document["stage"] = name_of(stage);
  document["pulse"] = timed.pulse ? Json(*timed.pulse) : Json();
  add_timed(document, timed);
  document["peak_rss_mib"] = peak_rss_mib;
  document["rounds"] = rounds;
  if (baseline_seconds) {
    document["baseline"]["median_ms"] = *baseline_seconds * 1e3;
    document["baseline"]["change_percent"] = 100 * (timed.latency.median / *baseline_seconds - 1);
  }
  if (other) {
    add_timed(document["vs"], *other);
    document["vs"]["speedup"] = other->latency.median / timed.latency.median;
  }
  if (profile) document["profile"] = profile_json(*profile, profile_view);
}

double BenchReport::read_baseline(const std::string& path) const {
  constexpr int kMaxDepth = 16;
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < kMaxDepth; };
  const Json baseline = Json::parse(read_file(path).bytes, is_shallow, false);
  const std::string remedy = "record one here, with 'bench --json > " + shell_word(path) + "'";
  const Json schema = member(baseline, "schema"), median = member(member(baseline, "latency_ms"), "median");
  if (schema.is_number() && schema != 1)
    fail_with_hint(fmt::format("the baseline '{}' has schema {}, and this tract reads 1", path, one_line(schema)),
                   remedy);
  if (schema != 1 || !median.is_number() || median.get<double>() <= 0)
    fail_with_hint(fmt::format("'{}' is not the JSON of a finished bench", path), remedy);

  Json document;
  json(document);
  const Json then = conditions_of(baseline), now = conditions_of(document);
  Error refusal(fmt::format("the baseline '{}' was taken under other conditions", path));
  refusal.hint = "match them, or " + remedy;
  for (const auto& [key, value] : now.items()) {
    if (then[key] != value)
      refusal.details.push_back(fmt::format("{}: {} there, {} here", key, one_line(then[key]), one_line(value)));
  }
  if (!refusal.details.empty()) throw refusal;
  return median.get<double>() / 1e3;
}

}  // namespace tract::app
