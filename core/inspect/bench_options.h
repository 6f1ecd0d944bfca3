#pragma once

#include "core/data/data_set_options.h"
#include "core/model/inputs/input_values.h"

namespace tract {

/// The conditions under which a model is timed.
struct BenchOptions {
  /// Of each caller: `run.threads`, or else an equal share of the cores.
  int thread_count() const;

  ModelOptions model;
  RunOptions run;
  ValueOptions values;
  DataSetOptions data;
  /// So many callers run the model at once, each on a thread of its own.
  std::optional<int64_t> concurrency;
};

/// The values that one condition takes in turn.
struct Sweep {
  /// "NAME=a,b,c". Bad text is a UsageError.
  static Sweep parse(const std::string& text);

  /// "threads", "precision", "concurrency", "batch" for a data set, or a symbol.
  std::string name;
  std::vector<std::string> values;
};

struct SweepPoint {
  /// The value of each sweep.
  std::vector<std::string> values;
  BenchOptions options;
};

/// Every combination, with the last sweep changing fastest; one point if there is no sweep. A bad value, or a sweep
/// over what `options` has set, is a UsageError.
std::vector<SweepPoint> sweep_points(const BenchOptions& options, const std::vector<Sweep>& sweeps);

}  // namespace tract
