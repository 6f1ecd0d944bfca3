#pragma once

#include "core/data/batching.h"
#include "core/model/runnable.h"

namespace tract {

struct DataSetProgress {
  /// With the bad ones.
  int64_t samples = 0;
  int64_t bad = 0;
  /// From 0 to 1, if the size of the data set is known.
  std::optional<double> share;
};

/// Runs a model on each sample of a data set. Each thread decodes and runs whole batches, so memory does not grow with
/// the data set, and results do not depend on the threads. Every sample finds the model's variables as they were
/// loaded.
class DataSetRunner {
 public:
  /// The data set must outlive it. By default it uses every core.
  explicit DataSetRunner(DataSet& data, const RunOptions& options = {});

  const Batching& batching() const { return batching_; }

  /// Calls `take` on this thread with some samples at a time, in their order. Each has its `outputs`, or an `error`.
  /// It stops early if that gives false. What no sample is to blame for, such as an unknown op, is thrown.
  DataSetProgress run(FunctionRef<bool(std::span<const DataSample>, const DataSetProgress&)> take);

 private:
  class ChunkQueue;
  void work(ChunkQueue& queue) const;
  void run_batch(Context& context, std::span<DataSample* const> batch) const;
  void run_alone(Context& context, DataSample& sample) const;

  DataSet& data_;
  RunOptions options_;
  Batching batching_;
  Runnable runnable_;
};

}  // namespace tract
