#include "app/cli/dump/statistics_report.h"

#include <set>

#include "app/cli/render/distribution_report.h"
#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {
namespace {

using Entries = std::vector<const TensorStatistics*>;

Entries shown_entries(const std::vector<TensorStatistics>& all, const Listing& listing, const View& view) {
  std::set<std::string> shown;
  for_each_row(listing, [&](const Listing&, const Listing::Row& row) {
    if (view.filter && view.filter(row)) shown.insert(row.name);
  });
  Entries entries;
  for (const TensorStatistics& tensor : all) {
    if (!view.filter || shown.contains(tensor.node) || shown.contains(tensor.name)) entries.push_back(&tensor);
  }
  return entries;
}

std::string statistics_table(std::string_view title, const Entries& entries, const Style& style) {
  if (entries.empty()) return {};
  std::string text = style.paint(Ink::Dim, fmt::format("{:>10} {:>10} {:>10} {:>10} {:>6}  histogram  {}", "min", "max",
                                                       "mean", "std", "zeros", title)) +
                     "\n";
  for (const TensorStatistics* tensor : entries) {
    const Distribution& d = tensor->distribution;
    text += fmt::format("{:10.4g} {:10.4g} {:10.4g} {:10.4g} {:5.1f}%  {}   {} {}", d.min, d.max, d.mean, d.deviation,
                        100.0 * double(d.zeros) / double(d.elements), sparkline(d), printable(tensor->name),
                        style.paint(Ink::Cyan, tensor->fact.to_string()));
    if (d.nans > 0) text += style.paint(Ink::Red, fmt::format(" {} NaN", d.nans));
    if (d.infinities > 0) text += style.paint(Ink::Red, fmt::format(" {} infinite", d.infinities));
    text += "\n";
  }
  return text + "\n";
}

}  // namespace

std::string statistics_text(const ModelStatistics& statistics, const Listing& listing, const View& view,
                            const Style& style) {
  return statistics_table("weights", shown_entries(statistics.weights, listing, view), style) +
         statistics_table("activations", shown_entries(statistics.activations, listing, view), style);
}

Section f16_section(const ModelStatistics& statistics, const Style& style) {
  constexpr size_t kShown = 10;
  const std::vector<std::string> warnings = statistics.f16_warnings();
  Section section{"In f16"};
  for (size_t i = 0; i < std::min(warnings.size(), kShown); ++i)
    section.lines.push_back(style.paint(Ink::Yellow, "warning: ") + printable(warnings[i]));
  if (warnings.size() > kShown)
    section.lines.push_back(fmt::format("and {} more; --json lists them", warnings.size() - kShown));
  if (warnings.empty())
    section.lines.emplace_back(statistics.has_run ? "all weights fit, and all activations on these inputs"
                                                  : "all weights fit");
  if (!statistics.has_run) section.lines.emplace_back("give inputs, or -R, to measure the activations too");
  return section;
}

void add_statistics(Json& document, const ModelStatistics& statistics, const Listing& listing, const View& view) {
  for (const auto& [key, all] : {std::pair("weights", &statistics.weights), {"activations", &statistics.activations}}) {
    Json& list = document["statistics"][key] = Json::array();
    for (const TensorStatistics* tensor : shown_entries(*all, listing, view))
      list.emplace_back(tensor_json(tensor->name, tensor->fact)).update(distribution_json(tensor->distribution));
  }
  document["f16_warnings"] = statistics.f16_warnings();
}

PageNotes statistics_notes(const ModelStatistics& statistics) {
  PageNotes notes;
  for (const auto& [kind, all] : {std::pair("Result", &statistics.activations), {"Weights", &statistics.weights}}) {
    for (const TensorStatistics& tensor : *all) {
      NodeNotes& node = notes.nodes[tensor.node];
      node.distributions.emplace_back(fmt::format("{} {}", kind, tensor.fact.to_string()), tensor.distribution);
      if (const std::string warning = tensor.f16_warning(); !warning.empty())
        node.fault += (node.fault.empty() ? "" : "\n") + warning;
    }
  }
  return notes;
}

}  // namespace tract::app
