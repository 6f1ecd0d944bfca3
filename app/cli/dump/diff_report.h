#pragma once

#include "app/cli/command.h"

namespace tract::app {

/// `dump --diff`: what has changed from the command's model to the one at `path`.
std::unique_ptr<Report> diff_report(const Options& options, const std::string& path);

}  // namespace tract::app
