#include "app/cli/run/run_report.h"

#include <algorithm>
#include <cmath>

#include "app/cli/render/comparison_report.h"
#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr int64_t kShownValues = 10;

std::string statistics_text(const Tensor& tensor) {
  if (!is_real(tensor.type()) || tensor.size() <= kShownValues) return {};
  const auto [min, max, mean, nans] = statistics_of(tensor);
  const std::string text = fmt::format("min {:.6g}, mean {:.6g}, max {:.6g}", min, mean, max);
  return nans ? fmt::format("{}, {} NaN", text, nans) : text;
}

// A row of the last axis per line.
std::string all_values_text(const Tensor& tensor) {
  const int64_t row = tensor.rank() > 1 ? tensor.dim(-1) : tensor.size();
  std::string text;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    text += (i % row == 0 ? "  " : ", ") + element_text(tensor, i) + ((i + 1) % row == 0 ? "\n" : "");
  }
  return text;
}

std::string ranking_text(const Ranking& ranking, bool shows_all, const Style& style) {
  const size_t shown = shows_all ? ranking.size() : std::min<size_t>(ranking.size(), kShownValues);
  std::string text;
  for (size_t row = 0; row < shown; ++row) {
    if (ranking.size() > 1 && ranking[row].size() > 1)
      text += style.paint(Ink::Dim, fmt::format("  row {}", row)) + "\n";
    for (const auto& [index, score, label] : ranking[row]) {
      const std::string number = fmt::format("class {}", index);
      text += fmt::format("  {}{}\n", score ? fmt::format("{:<11.4g}", *score) : "",
                          label ? printable(*label) + style.paint(Ink::Dim, " (" + number + ")") : number);
    }
  }
  return shown == ranking.size()
             ? text
             : fmt::format("{}  and {} more rows; --dump shows all\n", text, ranking.size() - shown);
}

Json ranking_json(const Ranking& ranking) {
  Json rows = Json::array();
  for (const std::vector<RankedClass>& classes : ranking) {
    Json& row = rows.emplace_back();
    for (const auto& [index, score, label] : classes) {
      Json& entry = row.emplace_back(Json{{"class", index}});
      if (score) entry["score"] = *score;
      if (label) entry["label"] = *label;
    }
  }
  return rows;
}

}  // namespace

std::string RunReport::text(const Style& style) const {
  std::string text = notes_text(notes, style);
  for (const StepRecorder::Step& step : steps) {
    text += fmt::format("{} {} {}  {}\n", printable(step.name), style.paint(Ink::Blue, printable(step.op)),
                        style.paint(Ink::Cyan, step.fact.to_string()), step.values);
  }
  for (const auto& [name, tensor] : outputs) {
    const auto ranking = rankings.find(name);
    const std::string statistics = ranking == rankings.end() ? style.paint(Ink::Dim, statistics_text(tensor)) : "";
    text += fmt::format("{} {}{}\n", style.paint(Ink::Bold, printable(name)),
                        style.paint(Ink::Cyan, Fact::like(tensor).to_string()),
                        statistics.empty() ? "" : "  " + statistics);
    if (shows_all_values) text += all_values_text(tensor);
    if (ranking != rankings.end()) {
      text += ranking_text(ranking->second, shows_all_values, style);
    } else if (!shows_all_values && tensor.size() > 0) {
      text += "  " + values_text(tensor, kShownValues) + "\n";
    }
  }
  for (const Check& c : checks) {
    text += fmt::format("{} {}: {} elements, {}\n",
                        c.holds() ? style.paint(Ink::Green, "ok") : style.paint(Ink::Red, "FAILED"), printable(c.name),
                        c.closeness.elements, comparison_text(c));
  }
  return text;
}

void RunReport::json(Json& document) const {
  document["notes"] = notes;
  for (const StepRecorder::Step& step : steps) {
    document["steps"].push_back(tensor_json(step.name, step.fact));
    document["steps"].back()["op"] = step.op;
  }
  Json& results = document["outputs"] = Json::array();
  for (const auto& [name, tensor] : outputs) {
    Json& result = results.emplace_back(tensor_json(name, Fact::like(tensor)));
    result["values"] = values_json(tensor, shows_all_values ? tensor.size() : kShownValues);
    result["truncated"] = !shows_all_values && tensor.size() > kShownValues;
    if (rankings.contains(name)) result["top"] = ranking_json(rankings.at(name));
  }
  for (const Check& check : checks) add_comparison(document["checks"].emplace_back(Json{{"name", check.name}}), check);
}

}  // namespace tract::app
