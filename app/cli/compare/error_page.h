#pragma once

#include "app/cli/compare/report.h"

namespace tract::app {

/// The page of `dump --html`, coloured by each layer's own error, and open at the first divergence.
std::string error_page_text(const CompareReport& report, const Options& options);

}  // namespace tract::app
