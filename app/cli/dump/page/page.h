#pragma once

#include "app/cli/dump/dump_report.h"

namespace tract::app {

/// One HTML file with the report's graph and summary, which loads nothing else.
std::string page_text(const DumpReport& report);

}  // namespace tract::app
