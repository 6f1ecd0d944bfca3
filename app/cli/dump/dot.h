#pragma once

#include "app/cli/render/listing_text.h"

namespace tract::app {

/// The rows that the view shows, in Graphviz's language. A body is a cluster.
std::string dot_text(const Listing& listing, const View& view);

}  // namespace tract::app
