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

/// The most common first. Bodies are included.
std::vector<std::pair<std::string, int64_t>> op_counts(const Listing& listing);

/// Lines under a heading, as a summary has them. `lines` must be printable.
std::string section(std::string_view heading, const std::vector<std::string>& lines, const Style& style);

/// The model's file, inputs and outputs.
std::string ends_text(const Inspection& inspection, const Style& style);

/// Its unsupported ops and its conflicts, if it has any.
std::string unsupported_text(const Listing& listing, const Style& style);
std::string conflicts_text(const Inspection& inspection, const Style& style);

/// Its parameters and its ops.
std::string size_text(const Listing& listing, const Style& style);

}  // namespace tract::app
