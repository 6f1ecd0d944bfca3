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

/// The model's file, signatures, inputs and outputs.
Sections interface_sections(const Inspection& inspection, const Style& style);

Section parameters_section(const Listing& listing);
Section nodes_section(const Listing& listing, const Style& style);
Section unsupported_section(const Listing& listing, const Style& style);
/// From the conflict numbered `first` on.
Section conflicts_section(const Inspection& inspection, const Style& style, size_t first = 0);
/// The totals, and the ops that count.
Sections cost_sections(const Listing& listing, const Style& style);

Sections advice_sections(const Advice& advice, const Style& style);
/// Where an unknown starts, why, and what would settle it.
std::vector<std::string> cause_lines(const Unknowns::Cause& cause, const Style& style);

}  // namespace tract::app
