#include "app/cli/render/outline_table.h"

#include <algorithm>
#include <array>

#include "app/cli/render/amounts.h"
#include "app/cli/render/json.h"
#include "app/cli/render/text_layout.h"
#include "tract/text.h"

namespace tract::app {
namespace {

// "layer_._0 … 5", for layers that differ only by a number at their end.
std::string range_label(const Outline& part) {
  const auto stem = [](const std::string& label) { return label.substr(0, label.find_last_not_of("0123456789") + 1); };
  const std::string shared = stem(part.label);
  const bool are_numbered = part.repeats > 1 && shared == stem(part.last_label) && shared != part.label;
  return part.label + " … " + part.last_label.substr(are_numbered ? shared.size() : 0);
}

void add_outline_lines(const Outline& outline, const std::string& margin, size_t width,
                       std::vector<OutlineLine>& lines) {
  constexpr size_t kShortestLabel = 16;
  for (const Outline& part : outline.parts) {
    const bool is_top = outline.label.empty() && margin.empty(), is_last = &part == &outline.parts.back();
    const std::string branches = is_top ? "" : margin + (is_last ? "└ " : "├ ");
    const std::string count = part.repeats > 1 ? fmt::format(" ×{}", part.repeats) : "";
    const size_t used = display_width(branches + count);
    const std::string label = printable(part.last_label.empty() ? part.label : range_label(part));
    const size_t room = std::max(width, used + kShortestLabel) - used;
    lines.push_back({&part, branches, (display_width(label) > room ? shortened(label, room) : label) + count});
    add_outline_lines(part, is_top ? "" : margin + (is_last ? "  " : "│ "), width, lines);
  }
}

std::string ops_text(const Outline& part, size_t room, const Style& style) {
  std::string text;
  const auto add = [&](const std::string& word, Ink ink) {
    if (display_width(text) + display_width(word) + (text.empty() ? 0 : 2) >= room) return false;
    text += (text.empty() ? "" : ", ") + style.paint(ink, word);
    return true;
  };
  if (part.has_fault) add("✗", Ink::Red);
  if (part.kind == Outline::Kind::Input) add("input", Ink::Green);
  if (part.is_output) add("output", Ink::Green);
  // The lines below it tell.
  if (!part.parts.empty() && part.ops.size() > 1) return text;
  for (const auto& [op, count] : part.ops) {
    if (add((count > 1 ? fmt::format("{} ", count) : "") + printable(op), Ink::Blue)) continue;
    if (text.empty() && room > 3)
      return style.paint(Ink::Blue, shortened(printable(op), room - 1)) + (part.ops.size() > 1 ? "…" : "");
    return text + "…";
  }
  return text;
}

std::string share_text(double part, double whole) {
  return part > 0 && whole > 0 ? fmt::format("{:.1f}%", 100 * part / whole) : "";
}

std::vector<std::string> figure_cells(const Outline& part, const Outline& whole, bool shows_time) {
  std::vector<std::string> cells = {part.parameters > 0 ? count_text(double(part.parameters)) : "",
                                    part.multiply_adds > 0 ? count_text(part.multiply_adds) : ""};
  if (!part.is_work_known) cells[1] = part.multiply_adds > 0 ? "≥" + cells[1] : "?";
  if (shows_time) cells.push_back(part.seconds > 0 ? describe_seconds(part.seconds) : "");
  cells.push_back(shows_time ? share_text(part.seconds, whole.seconds)
                             : share_text(part.multiply_adds, whole.multiply_adds));
  return cells;
}

std::string result_text(const Outline& part, bool shows_symbols) {
  if (!part.result) return {};
  return (shows_symbols || part.result->content ? *part.result : Fact(part.result->type, part.shape)).to_string();
}

std::string nodes_total(const Outline& outline) {
  return grouped(outline.nodes) + (outline.nodes == 1 ? " node" : " nodes");
}

constexpr size_t kColumnGap = 2;

/// Their widths. The ops give way first, and then the wider of the labels and the results.
struct Columns {
  Columns(const Outline& outline, bool shows_time, bool shows_symbols) : results(nodes_total(outline).size()) {
    constexpr size_t kNarrowestOps = 18, kNarrowestText = 20;
    if (shows_time) figures.insert(figures.end() - 1, 7);
    size_t fixed = 2 * kColumnGap;
    for (const size_t width : figures) fixed += width + kColumnGap;
    for (const auto& [part, branches, label] : outline_lines(outline, SIZE_MAX)) {
      labels = std::max(labels, display_width(branches + label));
      results = std::max(results, result_text(*part, shows_symbols).size());
    }
    const size_t room = std::max(table_columns(), fixed + 2 * kNarrowestText + 4) - fixed;
    const size_t text = std::max(room, 2 * kNarrowestText + kNarrowestOps) - kNarrowestOps;
    is_cut = labels + results > text;
    if (is_cut) {
      results = std::min(results, std::max(text / 2, text - std::min(text, labels)));
      labels = text - results;
    }
    ops = room - labels - results;
  }

  size_t labels = 6, results, ops = 0;
  std::vector<size_t> figures = {6, 9, 6};
  bool is_cut = false;
};

}  // namespace

std::vector<OutlineLine> outline_lines(const Outline& outline, size_t width) {
  std::vector<OutlineLine> lines;
  add_outline_lines(outline, "", width, lines);
  return lines;
}

bool has_room_for_symbols(const Outline& outline, bool shows_time) {
  return !Columns(outline, shows_time, true).is_cut;
}

std::string outline_text(const Outline& outline, bool shows_time, bool shows_symbols, const Style& style) {
  const Columns columns(outline, shows_time, shows_symbols);
  const std::vector<size_t>& widths = columns.figures;
  std::vector<std::string> headings = {"params", "mult-adds", "share"};
  if (shows_time) headings.insert(headings.end() - 1, "time");
  const auto line = [&](const std::string& label, const std::string& result, const std::vector<std::string>& cells,
                        const std::string& ops) {
    std::string text = padded(label, columns.labels + kColumnGap) + padded(result, columns.results + kColumnGap);
    for (size_t i = 0; i < cells.size(); ++i)
      text += std::string(widths[i] - std::min(widths[i], display_width(cells[i])), ' ') + cells[i] + "  ";
    text += ops;
    return text.erase(text.find_last_not_of(' ') + 1);
  };
  std::string text = style.paint(Ink::Dim, line("scope", "result", headings, "ops")) + "\n";
  for (const auto& [part, branches, label] : outline_lines(outline, columns.labels)) {
    const bool is_scope = part->kind == Outline::Kind::Scope;
    text += line(style.paint(Ink::Dim, branches) + (is_scope ? style.paint(Ink::Bold, label) : label),
                 style.paint(Ink::Cyan, shortened(result_text(*part, shows_symbols), columns.results)),
                 figure_cells(*part, outline, shows_time), ops_text(*part, columns.ops, style)) +
            "\n";
  }
  return text +
         style.paint(Ink::Bold, line("in all", nodes_total(outline), figure_cells(outline, outline, shows_time), {})) +
         "\n";
}

Json outline_json(const Outline& outline, bool shows_time, bool of_profile) {
  Json parts = Json::array();
  for (const Outline& part : outline.parts) {
    Json object = tensor_json(part.name, part.result.value_or(Fact()));
    object["label"] = part.label;
    object["kind"] = std::array{"input", "node", "scope", "run"}[size_t(part.kind)];
    object["nodes"] = part.nodes;
    if (!of_profile) {
      object["parameters"] = part.parameters;
      object["parameter_bytes"] = part.parameter_bytes;
    }
    object["multiply_adds"] =
        part.is_work_known && part.multiply_adds < 0x1p63 ? Json(int64_t(part.multiply_adds)) : Json();
    if (shows_time) object["time_ms"] = part.seconds * 1e3;
    object["ops"] = Json::object();
    for (const auto& [op, count] : part.ops) object["ops"][op] = count;
    object["parts"] = outline_json(part, shows_time, of_profile);
    parts.push_back(std::move(object));
  }
  return parts;
}

}  // namespace tract::app
