#pragma once

#include "app/cli/render/profile_table.h"
#include "tract/bench.h"

namespace tract::app {

struct BenchReport : Report {
  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  /// The median, in seconds, of an earlier `bench --json`. One taken under other conditions than these is an Error.
  double read_baseline(const std::string& path) const;

  std::vector<std::string> notes;
  std::string cpu, isa;
  int threads = 1;
  Stage stage = Stage::Optimize;
  double peak_rss_mib = 0;
  Timed timed;
  std::optional<Timed> other;
  std::optional<double> baseline_seconds;
  /// How often the measurement was made; more than once only to confirm that a gate fails.
  int rounds = 0;
  std::optional<Profile> profile;
  ProfileView profile_view;
  bool is_machine_friendly = false;
};

}  // namespace tract::app
