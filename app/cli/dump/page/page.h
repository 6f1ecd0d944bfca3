#pragma once

#include "app/cli/dump/dump_report.h"

namespace tract::app {

/// What a run or a comparison has found out about a node.
struct NodeNotes {
  /// Relative, from 0 to 1.
  std::optional<double> error = {};
  /// It may have several lines.
  std::string fault = {};
  std::vector<std::pair<std::string, std::string>> figures = {};
  /// With their headings.
  std::vector<std::pair<std::string, Distribution>> distributions = {};
};

struct PageNotes {
  /// They come before the summary.
  Sections sections = {};
  /// By the names of rows.
  std::map<std::string, NodeNotes> nodes = {};
  /// The row at which the page opens, if any.
  std::string first_node = {};
};

/// One HTML file with the report's graph and summary, which loads nothing else.
std::string page_text(const DumpReport& report, const PageNotes& notes);

}  // namespace tract::app
