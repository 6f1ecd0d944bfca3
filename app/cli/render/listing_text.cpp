#include "app/cli/render/listing_text.h"

#include <algorithm>

#include "app/cli/render/lanes.h"
#include "app/cli/render/text_layout.h"
#include "tract/text.h"

namespace tract::app {
namespace {

using Row = Listing::Row;
using Role = Listing::Role;

constexpr size_t kWidestOp = 24, kWidestFact = 34, kLongestAttribute = 60, kMaxInputs = 12, kMaxOutputs = 8;

// "block_1/expand/relu" is "…/expand/relu" to a reader in "block_1", where that saves room.
std::string relative_name(const std::string& name, const std::string& reader) {
  const size_t shared = std::ranges::mismatch(name, reader).in1 - name.begin();
  const size_t slash = shared == 0 ? std::string::npos : name.rfind('/', shared - 1);
  return slash == std::string::npos || slash < 8 ? printable(name) : "…" + printable(name.substr(slash));
}

class Printer {
 public:
  Printer(const View& view, const Style& style) : view_(view), style_(style), widths_(view.columns.size()) {}

  std::string run(const Listing& listing) && {
    for (size_t i = 0; i < widths_.size(); ++i) widths_[i] = display_width(view_.columns[i].heading);
    for_each_row(listing, [&](const Listing& owner, const Row& row) {
      for (size_t i = 0; view_.shows(row) && i < widths_.size(); ++i)
        widths_[i] = std::max(widths_[i], display_width(view_.columns[i].cell(owner, row)));
    });
    if (!widths_.empty())
      text_ += style_.paint(Ink::Dim, figures([&](size_t i) { return view_.columns[i].heading; })) + "\n";
    print(listing, {});
    return std::move(text_);
  }

 private:
  template <class Cell>
  std::string figures(Cell cell) const {
    std::string text;
    for (size_t i = 0; i < widths_.size(); ++i) text += fmt::format("{:>{}}  ", cell(i), widths_[i]);
    return text;
  }

  // `margin` holds the lanes of the graphs around a body.
  void print(const Listing& listing, const std::string& margin) {
    std::vector<uint32_t> shown, line_of(listing.rows.size(), Listing::kNoRow);
    std::vector<std::vector<uint32_t>> sources;
    std::vector<std::string> facts;
    size_t op_width = 0, fact_width = 0;
    for (uint32_t at = 0; at < listing.rows.size(); ++at) {
      const Row& row = listing.rows[at];
      if (!view_.shows(row) && row.bodies.empty()) continue;
      std::vector<uint32_t>& reads = sources.emplace_back();
      for (const Listing::Edge& edge : row.inputs) {
        if (edge.row != Listing::kNoRow && line_of[edge.row] != Listing::kNoRow && !view_.filter)
          reads.push_back(line_of[edge.row]);
      }
      line_of[at] = uint32_t(shown.size());
      shown.push_back(at);
      facts.push_back(row.outputs.empty() ? "" : listing.shown(row.outputs[0]).to_string());
      if (row.op.size() <= kWidestOp) op_width = std::max(op_width, row.op.size());
      if (facts.back().size() <= kWidestFact) fact_width = std::max(fact_width, facts.back().size());
    }
    const Lanes lanes(sources);
    for (size_t line = 0; line < shown.size(); ++line) {
      const Row& row = listing.rows[shown[line]];
      const std::string below = view_.filter ? margin : margin + lanes.lines[line].below;
      if (view_.shows(row)) {
        std::string start = figures([&](size_t i) { return view_.columns[i].cell(listing, row); });
        if (!view_.filter) start += style_.paint(Ink::Dim, margin + lanes.lines[line].beside) + " ";
        const Ink op_ink = row.unsupported || !row.conflict.empty() ? Ink::Red : Ink::Blue;
        start += style_.paint(op_ink, padded(printable(row.op), op_width)) + " ";
        start += style_.paint(Ink::Cyan, padded(facts[line], fact_width)) + " ";
        const std::string indent = blank_margin(below) + std::string(op_width + 1, ' ');
        const uint32_t previous = line == 0 || view_.filter ? Listing::kNoRow : shown[line - 1];
        text_ += wrapped(start, words(listing, row, previous), indent, "  ");
        print_remarks(listing, row, indent);
      }
      for (const Listing& body : row.bodies) print_body(body, below);
    }
  }

  std::string blank_margin(const std::string& lanes) const {
    return figures([](size_t) { return ""; }) + (view_.filter ? "" : style_.paint(Ink::Dim, lanes) + " ");
  }

  void print_body(const Listing& body, const std::string& margin) {
    if (view_.filter) return print(body, margin);
    text_ += blank_margin(margin + " ┌") + style_.paint(Ink::Magenta, body.heading()) + "\n";
    print(body, margin + " ┆ ");
  }

  std::string operand(const Listing& listing, const Row& row, const Listing::Edge& edge, uint32_t previous) const {
    if (listing.is_constant(edge) && !view_.shows_constants) {
      const Fact fact = listing.shown(edge.outlet);
      const std::string value = short_value(fact, fact.type && is_integer(*fact.type) ? 8 : 3);
      return style_.paint(Ink::Yellow, value.empty() ? fact.to_string() : printable(value));
    }
    const bool is_above = previous != Listing::kNoRow && edge.row == previous && listing.rows[previous].results == 1;
    const std::string name = view_.short_names->of(edge.name);
    return is_above ? "↑" : view_.filter ? printable(name) : relative_name(name, view_.short_names->of(row.name));
  }

  std::vector<std::string> words(const Listing& listing, const Row& row, uint32_t previous) const {
    std::vector<std::string> words = {style_.paint(Ink::Bold, printable(view_.short_names->of(row.name)))};
    if (row.role == Role::Input && listing.title.empty()) words.push_back(style_.paint(Ink::Green, "input"));
    if (row.is_output) words.push_back(style_.paint(Ink::Green, listing.title.empty() ? "output" : "result"));
    std::vector<std::string> operands;
    for (const Listing::Edge& edge : row.inputs) {
      if (operands.size() == kMaxInputs && !view_.is_verbose) {
        operands.push_back(fmt::format("and {} more", row.inputs.size() - kMaxInputs));
        break;
      }
      operands.push_back(operand(listing, row, edge, previous));
    }
    for (size_t i = 0; view_.is_verbose && i < row.control_inputs.size(); ++i)
      operands.push_back("^" + printable(row.control_inputs[i]));
    if (!operands.empty() && operands != std::vector<std::string>{"↑"})
      words.push_back("(" + join(operands, ", ") + ")");
    if (const std::string value = row.outputs.empty() ? "" : value_text(listing.shown(row.outputs[0]), row);
        !value.empty())
      words.push_back(style_.paint(Ink::Yellow, "= " + printable(value)));
    for (const ShownAttribute& attribute : listing.attributes(row)) {
      if (attribute.is_routine && !view_.is_verbose) continue;
      std::string value = attribute.value.text();
      if (value.size() > kLongestAttribute && !view_.is_verbose) value = value.substr(0, kLongestAttribute) + "…";
      words.push_back(style_.paint(Ink::Dim, printable(attribute.name + "=" + value)));
    }
    return words;
  }

  static std::string value_text(const Fact& fact, const Row& row) {
    const std::string value = short_value(fact);
    return value.empty() && fact.value && row.role == Role::Constant ? "[" + values_text(fact.value, 6) + "]" : value;
  }

  void print_remarks(const Listing& listing, const Row& row, const std::string& indent) {
    const size_t outputs = view_.is_verbose ? row.outputs.size() : row.results;
    for (size_t port = 1; port < outputs; ++port) {
      if (port == kMaxOutputs && outputs > port + 1 && !view_.is_verbose) {
        text_ += fmt::format("{}and {} more outputs\n", indent, outputs - port);
        break;
      }
      const Fact fact = listing.shown(row.outputs[port]);
      const std::string value = short_value(fact);
      text_ += fmt::format("{}{} :{}{}\n", indent, style_.paint(Ink::Cyan, fact.to_string()), port,
                           value.empty() ? "" : style_.paint(Ink::Yellow, "  = " + printable(value)));
    }
    const auto remark = [&](const std::string& text) {
      text_ += indent + style_.paint(Ink::Red, "✗ " + printable(text)) + "\n";
    };
    if (row.unsupported) remark(row.unsupported->empty() ? "unsupported op" : "unsupported: " + *row.unsupported);
    if (!row.conflict.empty()) remark("conflict: " + row.conflict);
  }

  const View& view_;
  const Style& style_;
  std::vector<size_t> widths_;
  std::string text_;
};

}  // namespace

bool View::shows(const Row& row) const {
  if (filter) return filter(row);
  if (row.op == "NoOp") return is_verbose;  // it has only control edges
  return shows_constants || row.role != Role::Constant || row.is_output;
}

std::string listing_text(const Listing& listing, const View& view, const Style& style) {
  return Printer(view, style).run(listing);
}

}  // namespace tract::app
