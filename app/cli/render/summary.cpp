#include "app/cli/render/summary.h"

#include <algorithm>

#include "app/cli/render/amounts.h"
#include "app/cli/render/text_layout.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr size_t kHeadingWidth = 13, kWidestName = 48, kMaxConflicts = 5;

std::vector<std::string> tensor_lines(const Listing& listing, const std::vector<NamedOutlet>& tensors, size_t width,
                                      const Style& style) {
  std::vector<std::string> lines;
  for (const NamedOutlet& named : tensors) {
    lines.push_back(padded(printable(named.name), width) + "  " +
                    style.paint(Ink::Cyan, listing.shown(named.outlet).to_string()));
  }
  if (lines.empty()) lines.emplace_back("none");
  return lines;
}

std::string entries_text(const std::vector<Signature::Entry>& entries, const Style& style) {
  std::vector<std::string> parts;
  for (const auto& [key, tensor, fact] : entries)
    parts.push_back(printable(key) + " " + style.paint(Ink::Cyan, fact.to_string()));
  return "(" + join(parts, ", ") + ")";
}

Section signatures_section(const ModelFile& file, const Style& style) {
  Section section{file.is_function ? "Function" : "Signatures"};
  for (const auto& [name, inputs, outputs] : file.signatures) {
    const bool is_chosen = name == file.signature;
    section.lines.push_back(
        fmt::format("{}{} → {}{}", style.paint(Ink::Bold, printable(name)), entries_text(inputs, style),
                    entries_text(outputs, style),
                    is_chosen && file.signatures.size() > 1 ? style.paint(Ink::Green, "  shown") : ""));
  }
  return section;
}

}  // namespace

Inspection inspect(const Options& options) {
  return Inspection(Model(open_file(options, /*takes_any_signature=*/true), options), options);
}

std::string sections_text(const Sections& sections, const Style& style) {
  const std::string indent(kHeadingWidth, ' ');
  std::string text;
  for (auto [heading, lines, runs_on] : sections) {
    if (lines.empty()) continue;
    const std::string start = padded(style.paint(Ink::Bold, heading), kHeadingWidth);
    for (size_t i = 0; runs_on && i + 1 < lines.size(); ++i) lines[i] += ",";
    text += runs_on ? wrapped(start, lines, indent) : start + join(lines, "\n" + indent) + "\n";
  }
  return text;
}

Sections interface_sections(const Inspection& inspection, const Style& style) {
  const Graph& graph = inspection.graph();
  const ModelFile& file = *inspection.model.file;
  size_t width = 0;
  for (const auto* tensors : {&graph.inputs(), &graph.outputs()}) {
    for (const NamedOutlet& named : *tensors)
      width = std::max(width, std::min(display_width(printable(named.name)), kWidestName));
  }
  std::string model = fmt::format("{}: {}", file.path, file.kind);
  if (file.weight_files().empty()) model += ", " + describe_bytes(double(file.bytes.bytes.size()));
  if (!file.tags.empty()) model += ", tagged " + join(file.tags, ",");
  if (inspection.stage != Stage::Analyse) model += fmt::format(", at the stage {}", name_of(inspection.stage));
  return {{"Model", {printable(model)}},
          signatures_section(file, style),
          {"Inputs", tensor_lines(inspection.listing, graph.inputs(), width, style)},
          {"Outputs", tensor_lines(inspection.listing, graph.outputs(), width, style)},
          legend_section(*inspection.listing.legend, style),
          equal_dims_section(inspection, style)};
}

Section legend_section(const Legend& legend, const Style& style, std::optional<std::string> text) {
  Section section{"Where"};
  for (auto entry = legend.entries().rbegin(); entry != legend.entries().rend(); ++entry) {
    if (text && text->find(entry->symbol) == std::string::npos) continue;
    const std::string definition = printable(entry->definition.to_string());
    section.lines.push_back(style.paint(Ink::Cyan, entry->symbol) + " = " + definition);
    if (text) *text += definition;
  }
  std::ranges::reverse(section.lines);
  return section;
}

Section equal_dims_section(const Inspection& inspection, const Style& style) {
  const std::string options = equal_dims_options(inspection);
  if (options.empty()) return {};
  return {"Simpler",
          {"the model lets some sizes of its inputs differ. If they are equal, say so with",
           style.paint(Ink::Green, options)}};
}

Section parameters_section(const Listing& listing) {
  const Cost cost = total_cost(listing);
  return {"Parameters", {fmt::format("{} ({})", grouped(cost.parameters), bytes_text(cost.parameter_bytes))}};
}

Section nodes_section(const Listing& listing, const Style& style) {
  Section section{"Nodes", {}, true};
  int64_t all = 0;
  for (const auto& [op, nodes] : op_counts(listing)) {
    all += nodes;
    section.lines.push_back(grouped(nodes) + " " + style.paint(Ink::Blue, printable(op)));
  }
  if (all > 0) section.lines[0].insert(0, grouped(all) + " in all: ");
  return section;
}

Section unsupported_section(const Listing& listing, const Style& style) {
  Section section{"Unsupported"};
  for (const auto& [op, reason, example, count] : unsupported_ops(listing)) {
    const std::string nodes = count == 1 ? "at" : fmt::format("in {} nodes, such as", count);
    section.lines.push_back(style.paint(Ink::Red, printable(op)) +
                            printable(fmt::format(" {} '{}'{}{}", nodes, example, reason.empty() ? "" : ": ", reason)));
  }
  return section;
}

Section conflicts_section(const Inspection& inspection, const Style& style, size_t first) {
  Section section{first == 0 ? "Conflicts" : "Also"};
  const size_t count = inspection.conflicts.size();
  for (size_t i = first; i < std::min(count, kMaxConflicts); ++i) {
    const Error& error = error_of(inspection.conflicts[i]);
    section.lines.push_back(style.paint(Ink::Red, printable(error.message())));
    for (const std::string& detail : error.details) section.lines.push_back("  " + printable(detail));
    if (i == 0 && !error.hint.empty()) section.lines.push_back("  hint: " + printable(error.hint));
  }
  if (count > kMaxConflicts) section.lines.push_back(fmt::format("and {} more", count - kMaxConflicts));
  return section;
}

bool has_short_formulas(const Listing& listing) {
  constexpr size_t kLongest = 40;
  return amount_text(listing.legend->shown(total_cost(listing).multiply_adds)).size() <= kLongest;
}

Sections cost_sections(const Listing& listing, const Bindings& sizes, const Style& style) {
  const std::string open = "unknown while a size is; 'analyse' says why, and --set binds symbols";
  const bool has_formulas = has_short_formulas(listing);
  const auto shown = [&](const Dim& amount) {
    return has_formulas ? listing.legend->shown(amount) : bound_amount(amount, sizes);
  };
  const Dim total = total_cost(listing).multiply_adds;
  Section work{"Work", {total.is_known() ? amount_text(shown(total)) + " multiply-adds" : open}};
  for (const auto& [op, amount] : multiply_adds_by_op(listing, sizes)) {
    const double all = magnitude(total, sizes);
    work.lines.push_back(fmt::format("{}  {} {}",
                                     all > 0 ? fmt::format("{:>5.1f}%", 100 * magnitude(amount, sizes) / all) : "",
                                     padded(style.paint(Ink::Blue, printable(op)), 22), amount_text(shown(amount))));
  }
  const PeakMemory peak = peak_activations(listing, sizes);
  const std::string place = peak.row.empty() ? "" : fmt::format(" at their peak, at '{}'", printable(peak.row));
  return {work,
          {"Activations", {peak.bytes.is_known() ? bytes_text(shown(peak.bytes)) + place : open}},
          sizes_section(sizes, has_formulas ? "the shares and the place of the peak" : "the costs")};
}

Section sizes_section(const Bindings& sizes, const std::string& figures) {
  constexpr size_t kWidest = 100;
  Section section{"Assumed"};
  const auto add = [&](const std::string& words) {
    if (section.lines.empty() || section.lines.back().size() + words.size() >= kWidest)
      return section.lines.push_back(words);
    section.lines.back() += " " + words;
  };
  for (const auto& [symbol, size] : sizes) add(fmt::format("{}={}", symbol, size));
  if (!sizes.empty()) add(fmt::format("for {}; --set chooses others", figures));
  return section;
}

Sections advice_sections(const Advice& advice, const Style& style) {
  const auto& [leftovers, optional_inputs, command, obstacle, file_command] = advice;
  Section training{"Training"}, optional{"Can be fed"};
  for (const Leftover& leftover : leftovers) {
    const std::string remedy = leftover.fixes.empty() ? "" : "; remove it with " + fixes_text(leftover);
    training.lines.push_back(style.paint(Ink::Yellow, printable(leftover.description)) + remedy);
  }
  for (const auto& [tensor, fact, key] : optional_inputs) {
    optional.lines.push_back(printable(tensor) + " " + style.paint(Ink::Cyan, fact.to_string()) +
                             (key ? printable(fmt::format(", the feature '{}' of the serialised examples", *key))
                                  : ", which has a default"));
  }
  Section run{"Run it"}, on_file{"On a file"};
  if (!command.empty() || !obstacle.empty())
    run.lines.push_back(command.empty() ? obstacle : style.paint(Ink::Green, command));
  if (!file_command.empty()) on_file.lines.push_back(style.paint(Ink::Green, file_command));
  return {optional, training, on_file, run};
}

std::vector<std::string> cause_lines(const Unknowns::Cause& cause, const Style& style) {
  const auto& [tensor, fact, reason, remedy, affected] = cause;
  const std::string others = affected > 1 ? fmt::format(", and with it {}", counted(affected - 1, "later tensor")) : "";
  std::vector<std::string> lines = {
      fmt::format("'{}' stays {}{}", printable(tensor), style.paint(Ink::Cyan, fact.to_string()), others),
      "  because " + printable(reason)};
  if (!remedy.empty()) lines.push_back("  settle it with " + style.paint(Ink::Green, remedy));
  return lines;
}

}  // namespace tract::app
