#include "app/cli/dump/dot.h"

#include "app/cli/render/summary.h"
#include "app/cli/render/text_layout.h"

namespace tract::app {
namespace {

// Graphviz reads both backslashes and HTML entities in a label, and refuses a very long one.
std::string label(const std::vector<std::string>& lines, size_t max_lines = 12) {
  constexpr size_t kLongest = 200;
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), max_lines); ++i) {
    if (i > 0) text += "\\n";
    for (const char letter : shortened(printable(lines[i]), kLongest)) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter == '&' ? "&amp;" : std::string(1, letter);
    }
  }
  return '"' + text + '"';
}

const char* colour_of(const Listing::Row& row) {
  if (row.unsupported || !row.conflict.empty()) return "#fecaca";
  if (row.role == Listing::Role::Input || row.is_output) return "#bbf7d0";
  return row.role == Listing::Role::Constant ? "#fef3c7" : "#e8eef7";
}

std::vector<std::string> lines_of(const Listing& listing, const Listing::Row& row, const View& view) {
  std::vector<std::string> lines = {view.short_names->of(row.name), row.op};
  if (!row.outputs.empty()) lines[1] += " " + listing.shown(row.outputs[0]).to_string();
  for (const Listing::Edge& edge : row.inputs) {
    if (!listing.is_constant(edge) || view.shows(listing.rows[edge.row])) continue;
    const std::string value = short_value(listing.shown(edge.outlet));
    lines.push_back("with " + (value.empty() ? listing.shown(edge.outlet).to_string() : value));
  }
  if (row.unsupported) lines.emplace_back("unsupported");
  if (!row.conflict.empty()) lines.push_back(row.conflict);
  return lines;
}

// Ids are made of numbers, so that names are only ever labels.
void write_rows(const Listing& listing, const View& view, const std::string& prefix, std::string& text) {
  for (size_t at = 0; at < listing.rows.size(); ++at) {
    const Listing::Row& row = listing.rows[at];
    const std::string id = prefix + std::to_string(at);
    for (size_t i = 0; i < row.bodies.size(); ++i) {
      const std::string inner = fmt::format("{}_{}_", id, i);
      text += fmt::format("  subgraph cluster_{} {{\n  label={}\n", inner,
                          label({view.short_names->of(row.name) + ": " + row.bodies[i].title}));
      write_rows(row.bodies[i], view, inner, text);
      text += "  }\n";
    }
    if (!view.shows(row)) continue;
    text += fmt::format("  {} [label={} fillcolor=\"{}\"]\n", id, label(lines_of(listing, row, view)), colour_of(row));
    for (const Listing::Edge& edge : row.inputs) {
      if (edge.row == Listing::kNoRow || !view.shows(listing.rows[edge.row])) continue;
      const Listing::Row& from = listing.rows[edge.row];
      const std::string port = edge.name.starts_with(from.name + ":") ? edge.name.substr(from.name.size()) : "";
      text += fmt::format(
          "  {}{} -> {}{}\n", prefix, edge.row, id,
          port.empty() ? "" : " [label=" + label({port + " " + listing.shown(edge.outlet).to_string()}) + "]");
    }
  }
}

}  // namespace

std::string dot_text(const Listing& listing, const View& view) {
  std::string text =
      "digraph model {\n"
      "  graph [fontname=Helvetica fontsize=11 ranksep=0.3 color=\"#94a3b8\"]\n"
      "  node [shape=box style=\"rounded,filled\" color=\"#94a3b8\" fontname=Helvetica fontsize=10]\n"
      "  edge [color=\"#64748b\" arrowsize=0.6 fontname=Helvetica fontsize=9]\n";
  write_rows(listing, view, "n", text);
  if (const std::vector<std::string> lines = legend_section(*listing.legend, Style()).lines; !lines.empty())
    text += fmt::format("  legend [shape=note style=solid label={}]\n", label(lines, lines.size()));
  return text + "}\n";
}

}  // namespace tract::app
