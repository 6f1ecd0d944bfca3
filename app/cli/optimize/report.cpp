#include "app/cli/optimize/report.h"

#include <algorithm>
#include <set>

#include "app/cli/render/amounts.h"
#include "app/cli/render/comparison_report.h"
#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {
namespace {

std::string figure_row(std::string_view name, const std::string& before, const std::string& after) {
  return fmt::format("{:<14} {:>14} {:>14}\n", name, printable(before), printable(after));
}

Json figures_json(const VerifiedExport::Figures& figures) {
  return {{"nodes", figures.nodes},
          {"parameters", figures.cost.parameters},
          {"multiply_adds", dim_json(figures.cost.multiply_adds)},
          {"file_bytes", figures.file_bytes}};
}

Json facts_json(const std::vector<std::pair<std::string, Fact>>& tensors) {
  Json list = Json::array();
  for (const auto& [name, fact] : tensors) list.push_back(tensor_json(name, fact));
  return list;
}

Json verification_json(const Verification& verification) {
  Json checks = Json::array();
  for (const auto& [output, comparison] : verification.outputs)
    add_comparison(checks.emplace_back(Json{{"name", output}, {"holds", comparison.holds()}}), comparison);
  const bool is_skipped = !verification.obstacle.empty();
  return {{"status", !verification.failures.empty() ? "failed"
                     : is_skipped                   ? "not verified"
                                                    : "verified"},
          {"reason", text_or_null(verification.obstacle)},
          {"notes", verification.notes},
          {"outputs", checks}};
}

}  // namespace

void OptimizeReport::set_steps(const PassLog& log) {
  std::set<std::pair<std::string_view, std::string_view>> settled;
  for (auto step = log.entries.rbegin(); step != log.entries.rend(); ++step) {
    if (settled.emplace(step->rewrite, step->node).second || step->declined.empty()) steps_.push_back(*step);
  }
  std::ranges::reverse(steps_);
}

std::vector<OptimizeReport::Tally> OptimizeReport::tallies() const {
  std::vector<Tally> tallies;
  for (const Step& step : steps_) {
    if (!step.declined.empty()) continue;
    auto tally = std::ranges::find_if(
        tallies, [&](const Tally& other) { return other.pass == step.pass && other.rewrite == step.rewrite; });
    if (tally == tallies.end()) {
      const auto last_of_pass =
          std::find_if(tallies.rbegin(), tallies.rend(), [&](const Tally& other) { return other.pass == step.pass; });
      tally = tallies.insert(last_of_pass == tallies.rend() ? tallies.end() : last_of_pass.base(),
                             {step.pass, step.rewrite});
    }
    ++tally->count;
  }
  return tallies;
}

std::string OptimizeReport::verdict(const Style& style) const {
  std::string text = notes_text(result.verification.notes, style);
  if (!result.verification.failures.empty())
    return text + style.paint(Ink::Red, "the new graph differs") + ", so nothing is written\n";
  if (!result.verification.obstacle.empty()) {
    return text +
           fmt::format("{}: {}\n", style.paint(Ink::Yellow, "not verified"), printable(result.verification.obstacle));
  }
  for (const auto& [output, comparison] : result.verification.outputs) {
    text +=
        fmt::format("{} {}: {}\n", style.paint(Ink::Green, "verified"), printable(output), comparison_text(comparison));
  }
  return text;
}

std::string OptimizeReport::text(const Style& style) const {
  std::string text;
  for (const Step& step : steps_) {
    if (!shows_steps || step.node.empty()) continue;
    const std::string place = fmt::format("{} at '{}'", step.rewrite, printable(step.node));
    text +=
        (step.declined.empty() ? place : style.paint(Ink::Dim, "declined " + place + ": " + printable(step.declined))) +
        "\n";
  }
  if (!text.empty()) text += "\n";

  const std::vector<Tally> counts = tallies();
  for (size_t i = 0; i < counts.size(); ++i) {
    const std::string pass = i > 0 && counts[i - 1].pass == counts[i].pass ? "" : counts[i].pass;
    text += fmt::format("{} {:>7}  {}\n", style.paint(Ink::Bold, fmt::format("{:<14}", pass)), grouped(counts[i].count),
                        counts[i].rewrite);
  }
  if (counts.empty()) text += "no rewrite applies\n";

  text += "\n" + figure_row("", "before", "after");
  text += figure_row("nodes", grouped(result.before.nodes), grouped(result.after.nodes));
  text += figure_row("parameters", grouped(result.before.cost.parameters), grouped(result.after.cost.parameters));
  text += figure_row("multiply-adds", amount_text(result.before.cost.multiply_adds),
                     amount_text(result.after.cost.multiply_adds));
  text += figure_row("file size", describe_bytes(double(result.before.file_bytes)),
                     describe_bytes(double(result.after.file_bytes)));
  text += "\n";
  for (const auto& [name, fact] : result.inputs)
    text += printable(fmt::format("input  {} {}", name, fact.to_string())) + "\n";
  for (const auto& [name, fact] : result.outputs)
    text += printable(fmt::format("output {} {}", name, fact.to_string())) + "\n";
  for (const auto& [old_name, new_name] : result.renamed)
    text += printable(fmt::format("renamed '{}' to '{}'", old_name, new_name)) + "\n";
  text += verdict(style);
  if (!written.empty()) text += fmt::format("wrote {}\n", printable(written));
  return text;
}

void OptimizeReport::json(Json& document) const {
  document["before"] = figures_json(result.before);
  document["after"] = figures_json(result.after);
  Json& passes = document["passes"] = Json::array();
  for (const Tally& tally : tallies()) {
    if (passes.empty() || passes.back()["name"] != tally.pass) passes.push_back({{"name", tally.pass}});
    passes.back()["rewrites"][tally.rewrite] = tally.count;
  }
  if (shows_steps) {
    Json& steps = document["steps"] = Json::array();
    for (const Step& step : steps_) {
      if (step.node.empty()) continue;
      steps.push_back({{"pass", step.pass},
                       {"rewrite", step.rewrite},
                       {"node", step.node},
                       {"declined", text_or_null(step.declined)}});
    }
  }
  document["inputs"] = facts_json(result.inputs);
  document["outputs"] = facts_json(result.outputs);
  Json& renamed = document["renamed"] = Json::array();
  for (const auto& [old_name, new_name] : result.renamed) renamed.push_back({{"from", old_name}, {"to", new_name}});
  document["verification"] = verification_json(result.verification);
  document["written"] = text_or_null(written);
}

}  // namespace tract::app
