#pragma once

#include "core/inspect/listing.h"
#include "core/runtime/profiler.h"

namespace tract {

/// The time of each step goes to one row: of those whose work it does, the one with the most multiply-adds.
std::map<const Listing::Row*, double> seconds_by_row(const Listing& listing, const Profile& profile);

}  // namespace tract
