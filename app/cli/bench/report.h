#pragma once

#include "app/cli/render/profile_table.h"
#include "tract/bench.h"

namespace tract::app {

/// The figures of one or more models under one set of conditions.
struct BenchPoint {
  /// How many times as fast the first model is as that one.
  Speedup speedup(size_t model) const { return speedup_over(models[0].latency, models[model].latency); }

  /// The value of each sweep.
  std::vector<std::string> values;
  std::vector<std::string> notes;
  int threads = 1;
  Precision precision = Precision::F32;
  std::vector<std::string> keep_f32;
  std::vector<Timed> models;
  /// How often the measurement was made; more than once only to confirm that a gate fails.
  int rounds = 0;
};

struct BenchReport : Report {
  std::string text(const Style& style) const override;
  void json(Json& document) const override;

  /// The median, in seconds, of an earlier `bench --json`. One taken under other conditions than these is an Error.
  double read_baseline(const std::string& path) const;

  std::string cpu, isa;
  Stage stage = Stage::Optimize;
  /// The names of the sweeps. With none, there is one point.
  std::vector<std::string> swept;
  std::vector<BenchPoint> points;

  // These are for a single point.
  double peak_rss_mib = 0;
  std::optional<double> baseline_seconds;
  std::optional<Profile> profile;
  ProfileView profile_view;
  bool is_machine_friendly = false;
};

}  // namespace tract::app
