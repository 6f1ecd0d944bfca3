#pragma once

#include "app/cli/dump/page/page.h"

// `dump --stats`.
namespace tract::app {

/// A table each of the weights and the activations whose rows the view shows.
std::string statistics_text(const ModelStatistics& statistics, const Listing& listing, const View& view,
                            const Style& style);
/// What would not survive in f16.
Section f16_section(const ModelStatistics& statistics, const Style& style);
/// Adds "statistics" and "f16_warnings".
void add_statistics(Json& document, const ModelStatistics& statistics, const Listing& listing, const View& view);
PageNotes statistics_notes(const ModelStatistics& statistics);

}  // namespace tract::app
