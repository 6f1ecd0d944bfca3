#pragma once

#include "app/inspect/cost.h"
#include "app/inspect/inspection.h"
#include "app/terminal.h"

namespace tract::app {

/// The nodes of one op that tract cannot run, for one reason.
struct UnsupportedOp {
  std::string op, reason, example;
  int64_t count = 0;
};

/// By op. Bodies are included.
std::vector<UnsupportedOp> unsupported_ops(const Listing& listing);

struct OpTotal {
  std::string op;
  int64_t nodes = 0;
};

/// The most common first. Bodies are included.
std::vector<OpTotal> op_counts(const Listing& listing);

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

}  // namespace tract::app
