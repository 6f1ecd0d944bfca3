#pragma once

#include "app/cli/terminal.h"
#include "tract/inspect.h"

namespace tract::app {

/// The model of a command that only looks at it, and so takes any signature.
Inspection inspect(const Options& options);

/// A part of a summary. One with no lines is left out.
struct Section {
  std::string heading;
  /// Printable.
  std::vector<std::string> lines;
  /// Whether the lines are items of a list, which run on.
  bool runs_on = false;
};
using Sections = std::vector<Section>;

std::string sections_text(const Sections& sections, const Style& style);

/// The model's file, signatures, inputs and outputs, and the legend.
Sections interface_sections(const Inspection& inspection, const Style& style);

Section parameters_section(const Listing& listing);
Section nodes_section(const Listing& listing, const Style& style);
Section unsupported_section(const Listing& listing, const Style& style);
/// From the conflict numbered `first` on.
Section conflicts_section(const Inspection& inspection, const Style& style, size_t first = 0);
/// Lines such as "D1 = broadcast(N,M)". With a `text`, only those that are needed to read it.
Section legend_section(const Legend& legend, const Style& style, std::optional<std::string> text = {});
/// The options that would make the legend needless.
Section equal_dims_section(const Inspection& inspection, const Style& style);

/// Whether the listing's costs are shown as formulas. Those that are too long to read become numbers.
bool has_short_formulas(const Listing& listing);
/// The totals, and the ops that count.
Sections cost_sections(const Listing& listing, const Bindings& sizes, const Style& style);
/// Says that `figures` are for these sizes.
Section sizes_section(const Bindings& sizes, const std::string& figures);

Sections advice_sections(const Advice& advice, const Style& style);
/// Where an unknown starts, why, and what would settle it.
std::vector<std::string> cause_lines(const Unknowns::Cause& cause, const Style& style);

}  // namespace tract::app
