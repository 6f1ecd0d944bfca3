#pragma once

#include "core/inspect/benchmark.h"
#include "core/inspect/gates.h"

namespace tract {

/// Models that are loaded under the same conditions, to be timed side by side.
class BenchGroup {
 public:
  using FileOpener = std::function<std::shared_ptr<const ModelFile>(const std::string& path, const ModelOptions&)>;

  /// Loads the first model.
  BenchGroup(const std::string& path, BenchOptions options, FileOpener open_file);

  /// Loads another, of any format. A symbol that it lacks stands for the dim in the same place of its own inputs.
  void add(const std::string& path);

  /// Fills in each model's `timed.latency`. The gates are on the first model.
  GatedLatency measure(const TimingOptions& timing, const Gates& gates = {});

  std::deque<Benchmark> models;

 private:
  void load(const std::string& path, const BenchOptions& options);
  Bindings bindings_for(const std::string& path, const ModelOptions& other) const;

  BenchOptions options_;
  FileOpener open_file_;
};

}  // namespace tract
