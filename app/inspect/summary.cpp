#include "app/inspect/summary.h"

#include <algorithm>

#include "app/inspect/text_layout.h"
#include "core/base/text.h"
#include "tf/ops/parsers.h"

namespace tract::app {
namespace {

constexpr size_t kHeadingWidth = 13, kWidestName = 48, kMostConflicts = 5;

std::vector<std::string> end_lines(const Graph& graph, const std::vector<End>& ends, size_t width, const Style& style) {
  std::vector<std::string> lines;
  for (const End& end : ends) {
    lines.push_back(padded(printable(end.name), width) + "  " +
                    style.paint(Ink::Cyan, graph.fact(end.outlet).to_string()));
  }
  if (lines.empty()) lines.emplace_back("none");
  return lines;
}

std::vector<std::string> parsed_lines(const tf::Model& model, const Style& style) {
  std::vector<std::string> lines;
  for (const auto& [name, tensors] : tf::parsed_features(model)) {
    std::vector<std::string> parts;
    for (const End& tensor : tensors) {
      parts.push_back(printable(tensor.name) + " " +
                      style.paint(Ink::Cyan, model.graph.fact(tensor.outlet).to_string()));
    }
    lines.push_back(fmt::format("'{}' is {}", printable(name), join(parts, ", ")));
  }
  if (!lines.empty()) lines.push_back(style.paint(Ink::Dim, "feed these, with -i or --input-node, to skip the parser"));
  return lines;
}

}  // namespace

std::vector<UnsupportedOp> unsupported_ops(const Listing& listing) {
  std::map<std::pair<std::string, std::string>, UnsupportedOp> found;
  for_each_row(listing, [&](const Listing&, const Listing::Row& row) {
    if (!row.unsupported) return;
    ++found.try_emplace({row.op, *row.unsupported}, UnsupportedOp{row.op, *row.unsupported, row.name})
          .first->second.count;
  });
  std::vector<UnsupportedOp> ops;
  for (const auto& [key, op] : found) ops.push_back(op);
  return ops;
}

std::vector<std::pair<std::string, int64_t>> op_counts(const Listing& listing) {
  std::map<std::string, int64_t> counts;
  for_each_row(listing, [&](const Listing&, const Listing::Row& row) { ++counts[row.op]; });
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, [](const auto& a, const auto& b) { return a.second > b.second; });
  return sorted;
}

std::string section(std::string_view heading, const std::vector<std::string>& lines, const Style& style) {
  std::string text;
  for (const std::string& line : lines)
    text += padded(text.empty() ? style.paint(Ink::Bold, heading) : "", kHeadingWidth) + line + "\n";
  return text;
}

std::string ends_text(const Inspection& inspection, const Style& style) {
  const Graph& graph = inspection.graph();
  const tf::ModelFile& file = *inspection.model.file;
  size_t width = 0;
  for (const auto* ends : {&graph.inputs(), &graph.outputs()}) {
    for (const End& end : *ends) width = std::max(width, std::min(display_width(printable(end.name)), kWidestName));
  }
  std::string model =
      fmt::format("{}: {}, {}", printable(file.path), file.format, describe_bytes(double(file.bytes.bytes.size())));
  if (inspection.stage != Stage::Analyse) model += fmt::format(", at the stage {}", name_of(inspection.stage));
  return section("Model", {model}, style) + section("Inputs", end_lines(graph, graph.inputs(), width, style), style) +
         section("Parsed", parsed_lines(inspection.model, style), style) +
         section("Outputs", end_lines(graph, graph.outputs(), width, style), style);
}

std::string unsupported_text(const Listing& listing, const Style& style) {
  std::vector<std::string> lines;
  for (const auto& [op, reason, example, count] : unsupported_ops(listing)) {
    const std::string nodes = count == 1 ? "at" : fmt::format("in {} nodes, such as", count);
    lines.push_back(style.paint(Ink::Red, printable(op)) +
                    printable(fmt::format(" {} '{}'{}{}", nodes, example, reason.empty() ? "" : ": ", reason)));
  }
  return section("Unsupported", lines, style);
}

std::string conflicts_text(const Inspection& inspection, const Style& style) {
  std::vector<std::string> lines;
  const size_t count = inspection.conflicts.size();
  for (size_t i = 0; i < std::min(count, kMostConflicts); ++i) {
    const Error& error = error_of(inspection.conflicts[i]);
    lines.push_back(style.paint(Ink::Red, printable(error.message())));
    for (const std::string& detail : error.details) lines.push_back("  " + printable(detail));
    if (i == 0 && !error.hint.empty()) lines.push_back("  hint: " + printable(error.hint));
  }
  if (count > kMostConflicts) lines.push_back(fmt::format("and {} more", count - kMostConflicts));
  return section("Conflicts", lines, style);
}

std::string size_text(const Listing& listing, const Style& style) {
  const Cost cost = total_cost(listing);
  int64_t nodes = 0;
  std::vector<std::string> ops;
  for (const auto& [op, count] : op_counts(listing)) {
    nodes += count;
    if (!ops.empty()) ops.back() += ",";
    ops.push_back(fmt::format("{} {}", count, style.paint(Ink::Blue, printable(op))));
  }
  const std::string heading = padded(style.paint(Ink::Bold, "Nodes"), kHeadingWidth) + grouped(nodes) + ": ";
  return section("Parameters", {fmt::format("{} ({})", grouped(cost.parameters), bytes_text(cost.parameter_bytes))},
                 style) +
         wrapped(heading, ops, std::string(kHeadingWidth, ' '));
}

}  // namespace tract::app
