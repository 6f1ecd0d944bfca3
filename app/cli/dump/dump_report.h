#pragma once

#include "app/cli/command.h"
#include "app/cli/render/listing_text.h"
#include "app/cli/render/profile_table.h"
#include "app/cli/render/summary.h"
#include "tract/bench.h"
#include "tract/inspect.h"

namespace tract::app {

struct DumpReport : Report {
  explicit DumpReport(const Options& options) : inspection(inspect(options)), advice(inspection, options.model) {}

  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  Sections summary(const Style& style) const;
  /// Multiply-adds, as a formula or at the assumed sizes.
  std::string work_text(const Dim& amount) const;
  Outline outline(bool merges) const;
  /// With `depth`, in place of the listing and most of the summary.
  std::string folded_text(const Style& style) const;

  const Inspection inspection;
  const Advice advice;
  View view;
  bool shows_nodes = true;
  bool shows_cost = false;
  std::optional<int64_t> depth;
  /// At which costs are compared, if any are shown.
  Bindings sizes;
  bool has_formulas = true;

  std::optional<ModelStatistics> statistics;

  std::optional<Profile> profile;
  ProfileView profile_view;
  std::map<const Listing::Row*, double> seconds;
  /// What was drawn or bound for the profile or the statistics.
  std::vector<std::string> notes;
};

}  // namespace tract::app
