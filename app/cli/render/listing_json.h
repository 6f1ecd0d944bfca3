#pragma once

#include "app/cli/command.h"
#include "app/cli/render/listing_text.h"
#include "tract/inspect.h"

namespace tract::app {

/// What `dump` and `analyse` share, but for the nodes: the stage, the inputs and outputs, unsupported ops and
/// conflicts.
void add_inspection(Json& document, const Inspection& inspection);

/// Adds to the object of a row.
using RowExtras = std::function<void(Json&, const Listing&, const Listing::Row&)>;

/// Constants are always among them, unless the view's filter leaves them out.
Json nodes_json(const Listing& listing, const View& view, const RowExtras& extras = {});

}  // namespace tract::app
