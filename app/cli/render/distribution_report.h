#pragma once

#include "app/cli/command.h"
#include "tract/inspect.h"

namespace tract::app {

/// "min -1.2, max 3.4, mean 0.01, std 0.9, 48% zeros", and any NaNs and infinities.
std::string distribution_text(const Distribution& distribution);
/// The histogram in eight block characters.
std::string sparkline(const Distribution& distribution);
Json distribution_json(const Distribution& distribution);

}  // namespace tract::app
