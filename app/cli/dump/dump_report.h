#pragma once

#include "app/cli/command.h"
#include "app/cli/render/listing_text.h"
#include "app/cli/render/summary.h"
#include "tract/bench.h"
#include "tract/inspect.h"

namespace tract::app {

struct DumpReport : Report {
  explicit DumpReport(const Options& options) : inspection(inspect(options)), advice(inspection, options.model) {}

  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  Sections summary(const Style& style) const;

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
