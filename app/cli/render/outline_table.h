#pragma once

#include "app/cli/command.h"
#include "tract/inspect.h"

namespace tract::app {

/// A line of a tree: "│ ├ layer_0 … layer_5 ×6".
struct OutlineLine {
  const Outline* part;
  std::string branches, label;
};

/// Labels are printable, and lose their middle where a line would be wider than `width`.
std::vector<OutlineLine> outline_lines(const Outline& outline, size_t width);

/// Whether nothing is cut short if the results keep their symbols, and are not shown at the assumed sizes.
bool has_room_for_symbols(const Outline& outline, bool shows_time);

/// A line for each part, with its result, parameters, multiply-adds and ops, and then the totals. It fits the terminal,
/// or else 120 columns.
std::string outline_text(const Outline& outline, bool shows_time, bool shows_symbols, const Style& style);

/// The parts, each with its own as "parts". `of_profile` leaves out what a profile does not know.
Json outline_json(const Outline& outline, bool shows_time, bool of_profile = false);

}  // namespace tract::app
