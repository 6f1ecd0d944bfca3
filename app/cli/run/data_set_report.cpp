#include "app/cli/run/data_set_report.h"

#include <cmath>

#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr int64_t kValuesOnLine = 10;

Json sample_json(const SampleId& id) { return {{"sample", id.file.empty() ? Json(id.number) : Json(id.file)}}; }

std::string classes_on_line(const Ranking& ranking, size_t shown_rows, const Style& style) {
  std::vector<std::string> rows;
  for (size_t row = 0; row < std::min(ranking.size(), shown_rows); ++row) {
    std::vector<std::string> classes;
    for (const auto& [index, score, label] : ranking[row]) {
      classes.push_back((label ? printable(*label) : fmt::format("class {}", index)) +
                        (score ? style.paint(Ink::Dim, fmt::format(" {:.4g}", *score)) : ""));
    }
    rows.push_back(join(classes, ", "));
  }
  return join(rows, "; ") + (rows.size() < ranking.size() ? "; …" : "");
}

}  // namespace

std::string sample_text(const SampleId& id, const RunReport& result, const Style& style) {
  const int64_t shown = result.shows_all_values ? INT64_MAX : kValuesOnLine;
  std::string text;
  for (const auto& [name, tensor] : result.outputs) {
    const std::string start = fmt::format("{}  {}  ", style.paint(Ink::Bold, printable(id.name())), printable(name));
    const auto ranking = result.rankings.find(name);
    if (ranking != result.rankings.end()) text += start + classes_on_line(ranking->second, shown, style) + "\n";
    if (ranking == result.rankings.end() || result.shows_all_values) text += start + values_text(tensor, shown) + "\n";
  }
  return text;
}

std::string DataSetReport::text(const Style& style) const {
  if (is_logged) return {};
  std::vector<std::string> places;
  for (const std::string& path : saved) places.push_back("'" + printable(path) + "'");
  return notes_text(notes, style) +
         fmt::format("{} sample{} in {}: {} a second, {} at a time on {}{}\n", grouped(progress.samples),
                     progress.samples == 1 ? "" : "s", describe_seconds(seconds),
                     count_text(std::round(double(progress.samples) / seconds)), batch, counted(threads, "thread"),
                     places.empty() ? "" : "; saved to " + join(places, " and "));
}

void DataSetReport::json(Json& document) const {
  document["notes"] = notes;
  document["sample_count"] = progress.samples;
  document["bad_sample_count"] = progress.bad;
  document["batch"] = batch;
  document["threads"] = threads;
  document["seconds"] = seconds;
  document["saved"] = saved;
  Json& bad = document["bad_samples"] = Json::array();
  for (const auto& [id, message] : bad_samples) {
    Json& entry = bad.emplace_back(sample_json(id));
    if (id.line > 0) entry["line"] = id.line;
    entry["error"] = message;
  }
  for (const auto& [id, result] : results) {
    Json& entry = document["samples"].emplace_back(sample_json(id));
    result.json(entry);
    entry.erase("notes");
  }
}

}  // namespace tract::app
