#pragma once

#include "app/cli/terminal.h"
#include "tract/inspect.h"

namespace tract::app {

/// Which rows are shown, and with what.
struct View {
  /// Null for all. It is asked about rows inside bodies too.
  std::function<bool(const Listing::Row&)> filter;
  /// Whether constants have rows of their own, with their values.
  bool shows_constants = false;
  /// Whether routine attributes, control edges and by-products are shown.
  bool is_verbose = false;

  /// A column of figures before the ops.
  struct Column {
    std::string heading;
    std::function<std::string(const Listing&, const Listing::Row&)> cell;
  };
  std::vector<Column> columns;

  std::shared_ptr<const ShortNames> short_names = std::make_shared<const ShortNames>();

  bool shows(const Listing::Row& row) const;
};

/// A line per node, with the edges drawn beside them. On a terminal, long lines wrap clear of the drawing.
std::string listing_text(const Listing& listing, const View& view, const Style& style);

}  // namespace tract::app
