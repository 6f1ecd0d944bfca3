#pragma once

#include "app/command.h"
#include "app/inspect/advice.h"
#include "app/inspect/listing_text.h"
#include "core/runtime/profiler.h"

namespace tract::app {

struct DumpReport : Report {
  explicit DumpReport(const Options& options) : inspection(options), advice(inspection, options) {}

  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  Sections summary(const Style& style) const;
  /// The time of each step goes to one row: of those whose work it does, the one with the most multiply-adds.
  void set_profile(Profile taken);

  const Inspection inspection;
  const Advice advice;
  View view;
  bool shows_nodes = true;
  bool shows_cost = false;

  std::optional<Profile> profile;
  std::map<const Listing::Row*, double> seconds;
  /// What was drawn or bound for the profile.
  std::vector<std::string> notes;
};

}  // namespace tract::app
