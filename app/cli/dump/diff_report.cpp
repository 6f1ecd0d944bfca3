#include "app/cli/dump/diff_report.h"

#include <algorithm>

#include "app/cli/render/json.h"
#include "app/cli/render/summary.h"
#include "tract/text.h"

namespace tract::app {
namespace {

using Kind = NodeDifference::Kind;

struct Look {
  const char *word, *mark;
  Ink ink;
};
// By kind.
constexpr std::array<Look, 4> kLooks = {{{"removed", "-", Ink::Red},
                                         {"added", "+", Ink::Green},
                                         {"renamed", "~", Ink::Yellow},
                                         {"changed", "~", Ink::Yellow}}};

std::string change_text(const Change& change) {
  if (!change.summary.empty()) return printable(change.subject + ": " + change.summary);
  const auto or_none = [](const std::string& text) { return text.empty() ? "none" : text; };
  return printable(fmt::format("{}: {} → {}", change.subject, or_none(change.before), or_none(change.after)));
}

Json changes_json(const std::vector<Change>& changes) {
  Json list = Json::array();
  for (const Change& change : changes) {
    list.push_back({{"subject", change.subject},
                    {"before", text_or_null(change.before)},
                    {"after", text_or_null(change.after)},
                    {"summary", text_or_null(change.summary)}});
  }
  return list;
}

struct DiffReport : Report {
  std::string text(const Style& style) const override {
    std::string text;
    if (!difference.is_empty())
      text += style.paint(Ink::Bold, "--- " + printable(before) + "\n+++ " + printable(after)) + "\n";
    for (const Change& change : difference.interface) text += change_text(change) + "\n";
    int64_t folded = 0;
    for (const NodeDifference& node : difference.nodes) {
      // One new stride gives every node after it a new shape.
      if (node.only_follows && !is_verbose) {
        ++folded;
        continue;
      }
      const Look& look = kLooks[size_t(node.kind)];
      const std::string name = node.kind == Kind::Renamed ? node.name + " → " + node.new_name : node.name;
      text += fmt::format("{} {} {}\n", style.paint(look.ink, look.mark + (" " + printable(name))),
                          style.paint(Ink::Blue, printable(node.op)), style.paint(Ink::Cyan, node.fact));
      for (const Change& change : node.changes) text += "    " + change_text(change) + "\n";
    }
    if (folded > 0)
      text += style.paint(Ink::Dim,
                          fmt::format("and {} whose shapes only follow; -v lists them", counted(folded, "node"))) +
              "\n";
    return text + (text.empty() ? "" : "\n") + counts_text() + "\n";
  }

  void json(Json& document) const override {
    document["identical"] = difference.is_empty();
    document["unchanged_nodes"] = difference.unchanged;
    document["interface"] = changes_json(difference.interface);
    Json& nodes = document["nodes"] = Json::array();
    for (const NodeDifference& node : difference.nodes) {
      Json& object =
          nodes.emplace_back(Json{{"kind", kLooks[size_t(node.kind)].word}, {"name", node.name}, {"op", node.op}});
      if (node.kind == Kind::Renamed) object["new_name"] = node.new_name;
      object["changes"] = changes_json(node.changes);
    }
  }

  std::string counts_text() const {
    if (difference.is_empty()) return "no difference in " + counted(difference.unchanged, "node");
    std::vector<std::string> parts;
    if (!difference.interface.empty())
      parts.push_back(counted(std::ssize(difference.interface), "change") + " of the interface");
    for (size_t kind = 0; kind < kLooks.size(); ++kind) {
      if (const int64_t count = std::ranges::count(difference.nodes, Kind(kind), &NodeDifference::kind))
        parts.push_back(fmt::format("{} {}", counted(count, "node"), kLooks[kind].word));
    }
    return fmt::format("{}; {} unchanged", join(parts, ", "), difference.unchanged);
  }

  std::string before, after;
  ModelDifference difference;
  bool is_verbose = false;
};

}  // namespace

std::unique_ptr<Report> diff_report(const Options& options, const std::string& path) {
  const Inspection before = inspect(options), after = inspect(options.for_other_model(path));
  auto report = std::make_unique<DiffReport>();
  report->before = options.model;
  report->after = path;
  report->is_verbose = options.verbosity > 0;
  report->difference = difference_between(before, after);
  if (!report->difference.is_empty()) report->failures.push_back("the models differ: " + report->counts_text());
  return report;
}

}  // namespace tract::app
