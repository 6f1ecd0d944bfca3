#pragma once

#include "app/cli/flags.h"
#include "tract/inputs.h"

namespace tract::app {

void declare_flags(Flags& flags, MediaOptions& media);

/// "LO..HI", in either order.
std::pair<double, double> parse_span(std::string_view text);

}  // namespace tract::app
