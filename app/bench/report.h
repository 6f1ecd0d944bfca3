#pragma once

#include "app/bench/timing.h"
#include "app/profile_table.h"

namespace tract::app {

/// The figures of one model.
struct Timed {
  std::string model;
  std::vector<std::pair<std::string, Fact>> inputs;
  /// Set if an iteration is one pulse of that many frames.
  std::optional<int64_t> pulse;
  double load_seconds = 0, first_run_seconds = 0;
  Latency latency;
};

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
  bool is_machine_friendly = false;
};

}  // namespace tract::app
