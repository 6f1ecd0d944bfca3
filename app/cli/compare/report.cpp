#include "app/cli/compare/report.h"

#include <algorithm>
#include <cmath>

#include "app/cli/compare/layer_table.h"
#include "app/cli/render/comparison_report.h"
#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr size_t kShownFailures = 10, kShownIdleBodies = 3, kShownLayers = 10, kShownNodes = 6;

struct Totals {
  explicit Totals(const std::vector<Verdict>& verdicts) {
    const auto badness = [](const Verdict& verdict) { return std::pair(!verdict.holds(), verdict.largest_error()); };
    for (const Verdict& verdict : verdicts) {
      failed += !verdict.holds();
      outputs += int64_t(verdict.outputs.size());
      inner_tensors += verdict.inner_tensors;
      elements += verdict.elements;
      skipped += verdict.skipped;
      within_noise += verdict.within_noise;
      for (const Check& check : verdict.outputs) {
        rows += check.agreement.rows;
        rows_agreeing += check.agreement.top_1;
      }
      if (!worst || badness(verdict) > badness(*worst)) worst = &verdict;
    }
  }

  int64_t failed = 0, outputs = 0, inner_tensors = 0, elements = 0, skipped = 0, rows = 0, rows_agreeing = 0;
  int64_t within_noise = 0;
  const Verdict* worst = nullptr;
};

std::string mark(bool holds, const Style& style) {
  return holds ? style.paint(Ink::Green, "ok    ") : style.paint(Ink::Red, "FAILED");
}

std::string check_text(const Check& check, const Style& style) {
  return fmt::format("{} {} {} {}  {}\n", mark(check.holds(), style), printable(check.name),
                     style.paint(Ink::Blue, printable(check.op)), style.paint(Ink::Cyan, check.fact.to_string()),
                     comparison_text(check));
}

std::string attribute_lines(const Attributes& attributes, const std::string& indent) {
  std::string text;
  for (const auto& [name, value] : attributes) text += indent + printable(name + " = " + value.text()) + "\n";
  return text;
}

// The nodes that one model has between the last tensors that agree and the first that does not.
std::string side_text(const std::string& path, const Counterpart& side, const Style& style) {
  std::string text = "  in " + printable(path) + ":\n";
  const size_t earlier = side.nodes.empty() ? 0 : side.nodes.size() - 1, shown = std::min(earlier, kShownNodes);
  if (shown < earlier)
    text += style.paint(Ink::Dim, fmt::format("    {} and then", counted(int64_t(earlier - shown), "node"))) + "\n";
  for (const Origin& node : std::span(side.nodes).subspan(earlier - shown, shown))
    text += fmt::format("    {} {}\n", printable(node.name), style.paint(Ink::Blue, printable(node.op)));
  text += fmt::format("    {} {} {}\n", style.paint(Ink::Bold, printable(side.name)),
                      style.paint(Ink::Blue, printable(side.op)), style.paint(Ink::Cyan, side.fact.to_string()));
  return text + attribute_lines(side.attributes, "      ");
}

std::string divergence_text(const Divergence& divergence, const CompareReport& report, const Style& style) {
  const Check& check = divergence.check;
  std::string text = fmt::format("\n{} is {} ({})\n", divergence_heading(divergence),
                                 style.paint(Ink::Bold, printable(check.name)), printable(check.op));
  if (!check.iterations.empty()) text += "  in " + printable(check.describe_iterations()) + "\n";
  if (divergence.other && (!divergence.nodes.empty() || divergence.other->name != check.name)) {
    text += side_text("'" + report.model + "'",
                      {check.name, check.op, check.fact, divergence.attributes, divergence.nodes}, style);
    text += side_text(report.comparison.reference_name, *divergence.other, style);
  } else {
    text += attribute_lines(divergence.attributes, "  ");
    for (const auto& [name, fact] : divergence.inputs)
      text += fmt::format("  reads {} {}\n", printable(name), style.paint(Ink::Cyan, fact.to_string()));
    text += "  gives " + style.paint(Ink::Cyan, check.fact.to_string());
    text += divergence.readers.empty() ? "\n" : " to " + printable(join(divergence.readers, ", ")) + "\n";
  }
  for (const std::string& part : split(divergence.describe(), ';'))
    text += (part.starts_with(' ') ? " " : "  ") + printable(part) + "\n";
  if (divergence.cause) text += style.paint(Ink::Yellow, "Likely cause: " + printable(divergence.cause->text)) + "\n";
  return text;
}

std::string verdict_text(const Verdict& verdict, const CompareReport& report, const Style& style) {
  const bool shows_all_nodes = report.shows_all_nodes;
  std::string text;
  size_t failed = 0;
  for (const Check& check : verdict.nodes) {
    failed += !check.holds();
    if (shows_all_nodes || (!check.holds() && failed <= kShownFailures)) text += check_text(check, style);
  }
  if (failed > kShownFailures && !shows_all_nodes)
    text += fmt::format("       and {} more; -v lists every node\n", failed - kShownFailures);
  if (!text.empty()) text = "Node by node:\n" + text + "Outputs:\n";
  for (const Check& check : verdict.outputs) text += check_text(check, style);
  const size_t idle = verdict.idle_bodies.size(), shown = shows_all_nodes ? idle : std::min(idle, kShownIdleBodies);
  for (size_t i = 0; i < shown; ++i)
    text += style.paint(Ink::Dim, "not compared: " + printable(verdict.idle_bodies[i].describe())) + "\n";
  if (shown < idle) text += style.paint(Ink::Dim, fmt::format("and {} more; -v lists them", idle - shown)) + "\n";
  if (verdict.divergence) text += divergence_text(*verdict.divergence, report, style);
  return verdict.advice.empty() ? text : text + "\n" + printable(verdict.advice) + "\n";
}

Json check_json(const Check& check) {
  Json object = tensor_json(check.name, check.fact);
  object["op"] = check.op;
  add_comparison(object, check);
  add_agreement(object, check.agreement);
  for (const auto& [loop, iteration] : check.iterations)
    object["iterations"].push_back({{"loop", loop}, {"iteration", iteration}});
  return object;
}

Json attributes_json(const Attributes& attributes) {
  Json object = Json::object();
  for (const auto& [name, value] : attributes) object[name] = value.text();
  return object;
}

Json origins_json(const std::vector<Origin>& nodes) {
  Json list = Json::array();
  for (const Origin& node : nodes) list.push_back({{"name", node.name}, {"op", node.op}});
  return list;
}

Json divergence_json(const Divergence& divergence) {
  Json object = check_json(divergence.check);
  object["attributes"] = attributes_json(divergence.attributes);
  object["inputs"] = Json::array();
  for (const auto& [name, fact] : divergence.inputs) object["inputs"].push_back(tensor_json(name, fact));
  if (!divergence.other) return object;
  object["nodes"] = origins_json(divergence.nodes);
  Json& other = object["other"] = tensor_json(divergence.other->name, divergence.other->fact);
  other["op"] = divergence.other->op;
  other["attributes"] = attributes_json(divergence.other->attributes);
  other["nodes"] = origins_json(divergence.other->nodes);
  const std::optional<Cause>& cause = divergence.cause;
  object["cause"] = cause ? Json{{"kind", name_of(cause->kind)}, {"text", cause->text}} : Json();
  return object;
}

void add_verdict(Json& object, const Verdict& verdict) {
  object["outputs"] = object["nodes"] = Json::array();
  object["not_run"] = Json::array();
  for (const IdleBody& body : verdict.idle_bodies)
    object["not_run"].push_back({{"node", body.holder}, {"body", body.label}});
  for (const Check& check : verdict.outputs) object["outputs"].push_back(check_json(check));
  for (const Check& check : verdict.nodes) object["nodes"].push_back(check_json(check));
  object["faulty_pass"] = verdict.faulty_pass ? Json(verdict.faulty_pass->pass) : Json();
  object["first_divergence"] = verdict.divergence ? divergence_json(*verdict.divergence) : Json();
}

}  // namespace

std::string divergence_heading(const Divergence& divergence) {
  return divergence.is_by_rank ? "The layer that adds most error" : "The first node that diverges";
}

const Verdict* CompareReport::worst_sample() const { return Totals(comparison.verdicts).worst; }

std::string CompareReport::text(const Style& style) const {
  const Totals totals(comparison.verdicts);
  std::string text = notes_text(comparison.notes, style);
  if (comparison.is_data_set && totals.worst) {
    size_t failed = 0;
    for (const Verdict& verdict : comparison.verdicts) {
      if (!shows_all_nodes && (verdict.holds() || ++failed > kShownFailures)) continue;
      text += fmt::format("{} {}  largest error {:.3g}\n", mark(verdict.holds(), style), printable(verdict.sample),
                          verdict.largest_error());
    }
    text += fmt::format("The worst sample is {}\n", style.paint(Ink::Bold, printable(totals.worst->sample)));
  }
  if (totals.worst) text += verdict_text(*totals.worst, *this, style) + "\n";
  if (comparison.is_lossy) {
    text += loss_text(comparison, style) +
            layers_text(comparison, is_cumulative, shows_all_nodes ? SIZE_MAX : kShownLayers, style);
    if (const std::string options = keep_f32_options(comparison); narrows_products && !options.empty())
      text += "To spare the layers that add most, add: " + printable(options) + "\n\n";
  }
  if (comparison.reduction) {
    text += fmt::format("Reduced to {}, which still {}: {}\n", counted(std::ssize(comparison.reduction->nodes), "node"),
                        comparison.reduction->nodes.size() == 1 ? "fails" : "fail", printable(reduced_command));
  }
  if (comparison.paired) text += join(paired_lines(*comparison.paired, model, comparison.reference_name), "\n") + "\n";
  if (comparison.is_data_set)
    text += fmt::format("{} of {} failed\n", totals.failed, counted(int64_t(comparison.verdicts.size()), "sample"));
  if (comparison.is_data_set && !comparison.is_lossy && totals.rows > 0) {
    text += fmt::format("top-1 agreement {:.4g}% ({} of {})\n",
                        100.0 * double(totals.rows_agreeing) / double(totals.rows), totals.rows_agreeing, totals.rows);
  }
  if (totals.within_noise > 0) {
    text +=
        fmt::format("{} passed only as rounding noise, past the tolerance\n", counted(totals.within_noise, "element"));
  }
  // Paired tensors only locate a fault, and are counted above.
  const bool shows_inner = !comparison.paired || totals.inner_tensors > 0;
  return text + fmt::format("{}: compared {}{} ({}) with {}{}\n",
                            failures.empty() ? style.paint(Ink::Green, "passed") : style.paint(Ink::Red, "FAILED"),
                            counted(totals.outputs, "output"),
                            shows_inner ? " and " + counted(totals.inner_tensors, "inner tensor") : "",
                            counted(totals.elements, "element"), printable(comparison.reference_name),
                            totals.skipped ? fmt::format("; skipped {} that this run draws or does not hold",
                                                         counted(totals.skipped, "tensor"))
                                           : "");
}

void CompareReport::json(Json& document) const {
  const Totals totals(comparison.verdicts);
  document["passed"] = failures.empty();
  document["reference"] = comparison.reference_name;
  document["notes"] = comparison.notes;
  Json& compared = document["compared"];
  compared["samples"] = comparison.verdicts.size();
  compared["outputs"] = totals.outputs;
  compared["inner_tensors"] = totals.inner_tensors;
  compared["elements"] = totals.elements;
  document["elements_within_noise"] = totals.within_noise;
  compared["skipped_tensors"] = totals.skipped;
  add_verdict(document, totals.worst ? *totals.worst : Verdict());
  add_layers(document, comparison);
  if (comparison.reduction)
    document["reduced"] = {{"nodes", origins_json(comparison.reduction->nodes)}, {"command", reduced_command}};
  if (!comparison.is_data_set) return;
  document["worst_sample"] = totals.worst ? Json(totals.worst->sample) : Json();
  document["top1_agreement"] = totals.rows > 0 ? Json(double(totals.rows_agreeing) / double(totals.rows)) : Json();
  document["samples"] = Json::array();
  for (const Verdict& verdict : comparison.verdicts) {
    Json& sample = document["samples"].emplace_back();
    sample["name"] = verdict.sample;
    sample["passed"] = verdict.holds();
    sample["max_absolute_error"] = real_json(verdict.largest_error());
    sample["failures"] = verdict.failures;
  }
}

}  // namespace tract::app
