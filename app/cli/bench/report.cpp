#include "app/cli/bench/report.h"

#include <algorithm>
#include <cmath>

#include "app/cli/bench/table.h"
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
  text += fmt::format("  spread     min {}, p90 {}, p99 {}, max {}; mean {} ± {}\n", describe_seconds(l.min),
                      describe_seconds(l.p90), describe_seconds(l.p99), describe_seconds(l.max),
                      describe_seconds(l.mean), describe_seconds(l.stddev));
  return text + fmt::format("  rate       {} {} a second{}; {} of CPU time a {}\n", rate_text(timed.items_per_second()),
                            timed.pulse ? "frames" : "items",
                            timed.callers ? " from " + counted(*timed.callers, "caller") : "", describe_seconds(l.cpu),
                            unit);
}

std::string comparison_text(const BenchPoint& point, size_t other) {
  const Speedup speedup = point.speedup(other);
  const bool is_first_faster = speedup.ratio >= 1;
  const Speedup shown = is_first_faster ? speedup : speedup.inverse();
  const std::string interval =
      shown.interval ? fmt::format("95% interval {:.2f} to {:.2f}", shown.interval->low, shown.interval->high) : "";
  const std::string claim =
      fmt::format("{} is {:.2f}× as fast as {}", printable(point.models[is_first_faster ? 0 : other].model),
                  shown.ratio, printable(point.models[is_first_faster ? other : 0].model));
  if (!shown.interval) return claim + ", but there were too few runs to tell that from noise\n";
  if (shown.is_significant()) return fmt::format("{} ({})\n", claim, interval);
  return fmt::format("no difference between {} and {}: {:.2f}× ({})\n",
                     printable(point.models[is_first_faster ? 0 : other].model),
                     printable(point.models[is_first_faster ? other : 0].model), shown.ratio, interval);
}

// What holds for all points.
std::string conditions_text(const BenchReport& report) {
  const BenchPoint& first = report.points[0];
  const auto is_shared = [&](auto member) {
    return std::ranges::count(report.points, first.*member, member) == std::ssize(report.points);
  };
  std::string text = fmt::format("{}, {}", printable(report.cpu), report.isa);
  if (is_shared(&BenchPoint::threads))
    text += ", " + counted(first.threads, "thread") + (first.models[0].callers ? " for each caller" : "");
  if (is_shared(&BenchPoint::precision)) text += fmt::format(", {}", name_of(first.precision));
  if (report.swept.empty() && first.rounds > 1) text += fmt::format("; the best of {} rounds", first.rounds);
  return text + "\n";
}

std::string sweep_text(const BenchReport& report, const Style& style) {
  std::vector<std::string> notes;
  for (const BenchPoint& point : report.points) {
    for (const std::string& note : point.notes) {
      if (!std::ranges::count(notes, note)) notes.push_back(note);
    }
  }
  return notes_text(notes, style) + table_text(report, style) + conditions_text(report);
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
  for (const auto& [name, seconds] : latency_figures(l)) object["latency_ms"][name] = seconds * 1e3;
  object["cpu_ms"] = l.cpu * 1e3;
  object["items_per_run"] = timed.items;
  object["items_per_second"] = timed.items_per_second();
}

void add_point(Json& object, const BenchPoint& point) {
  const Timed& timed = point.models[0];
  object["notes"] = point.notes;
  object["threads"] = point.threads;
  object["concurrency"] = timed.callers.value_or(1);
  object["precision"] = name_of(point.precision);
  object["keep_f32"] = point.keep_f32;
  object["pulse"] = timed.pulse ? Json(*timed.pulse) : Json();
  add_timed(object, timed);
  object["rounds"] = point.rounds;
  for (size_t i = 1; i < point.models.size(); ++i) {
    Json other;
    add_timed(other, point.models[i]);
    const Speedup speedup = point.speedup(i);
    other["speedup"] = speedup.ratio;
    other["speedup_interval"] =
        speedup.interval ? Json::array({speedup.interval->low, speedup.interval->high}) : Json();
    other["is_different"] = speedup.is_significant();
    if (i == 1) object["vs"] = other;
    object["others"].push_back(std::move(other));
  }
}

// Null if `object` has no such member, or is no object.
Json member(const Json& object, const char* key) { return object.contains(key) ? object[key] : Json(); }

// What has to be equal for two timings to be comparable. The inputs' names do not matter.
Json conditions_of(const Json& document) {
  Json conditions = Json::object();
  for (const char* key : {"cpu", "isa", "threads", "stage", "pulse"}) conditions[key] = member(document, key);
  // A baseline that lacks these was recorded before they could be chosen.
  for (const Json& usual = {{"precision", "f32"}, {"keep_f32", Json::array()}, {"concurrency", 1}};
       const auto& [key, value] : usual.items())
    conditions[key] = document.contains(key) ? document[key] : value;
  conditions["inputs"] = Json::array();
  for (const Json& input : member(document, "inputs"))
    conditions["inputs"].push_back(Json::array({member(input, "type"), member(input, "shape")}));
  return conditions;
}

std::string one_line(const Json& value) { return split(json_text(value), '\n')[0]; }

}  // namespace

std::string BenchReport::text(const Style& style) const {
  if (!swept.empty()) return sweep_text(*this, style);
  const BenchPoint& point = points[0];
  const Timed& timed = point.models[0];
  if (is_machine_friendly) return fmt::format("real: {:.9f}\n", timed.latency.median);
  const std::optional<int64_t>& pulse = timed.pulse;
  const char* unit = pulse ? "pulse" : "run";
  std::string text = notes_text(point.notes, style);
  if (profile) text += profile_text(*profile, profile_view, style) + "\n";
  text += timed_text(timed, unit, style);
  if (pulse) text += fmt::format("  per frame  {}\n", describe_seconds(timed.latency.median / double(*pulse)));
  text += fmt::format("  memory     {:.1f} MiB at the peak\n", peak_rss_mib);
  if (baseline_seconds) {
    text += fmt::format("  baseline   {}; the change is {:+.1f}%\n", describe_seconds(*baseline_seconds),
                        100 * (timed.latency.median / *baseline_seconds - 1));
  }
  for (const Timed& other : std::span(point.models).subspan(1)) text += timed_text(other, unit, style);
  if (point.models.size() > 2) text += table_text(*this, style);
  if (point.models.size() == 2) text += comparison_text(point, 1);
  return text + conditions_text(*this);
}

void BenchReport::json(Json& document) const {
  document["version"] = version();
  document["cpu"] = cpu;
  document["isa"] = isa;
  document["stage"] = name_of(stage);
  if (!swept.empty()) {
    for (const BenchPoint& point : points) {
      Json& object = document["points"].emplace_back();
      for (size_t i = 0; i < swept.size(); ++i)
        object["sweep"][swept[i]] =
            swept[i] == "precision" ? Json(point.values[i]) : Json(parse_integer(point.values[i]));
      add_point(object, point);
    }
    return;
  }
  const Timed& timed = points[0].models[0];
  add_point(document, points[0]);
  document["peak_rss_mib"] = peak_rss_mib;
  if (baseline_seconds) {
    document["baseline"]["median_ms"] = *baseline_seconds * 1e3;
    document["baseline"]["change_percent"] = 100 * (timed.latency.median / *baseline_seconds - 1);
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
