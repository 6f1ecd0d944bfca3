#pragma once

#include "core/data/data_set.h"

namespace tract {

/// How the samples of a data set are put together for a run, along the open first dim of their inputs.
class Batching {
 public:
  /// Samples are batched unasked only if that cannot change their results. A batch size that would is a UsageError.
  explicit Batching(const DataSet& data);

  /// At most so many samples are in one run.
  int64_t size() const { return size_; }
  /// So many are worth handing to a thread at once. It is a multiple of `size`.
  int64_t chunk_size() const { return chunk_size_; }
  /// What the user should know of that size; may be empty.
  const std::string& note() const { return note_; }

  /// Sorts the good samples into batches of equal shapes.
  std::vector<std::vector<DataSample*>> group(std::span<DataSample> samples) const;
  Tensors stack(std::span<DataSample* const> batch) const;
  /// Gives each sample a copy of its rows. False if some output has no row for each.
  static bool split(const Tensors& outputs, std::span<DataSample* const> batch);

  /// Of one sample, as far as they are the same for all: the size of the first dim is that of the first sample.
  Facts output_facts;

 private:
  bool may_join(const DataSample& a, const DataSample& b) const;

  int64_t size_ = 1, chunk_size_ = 1;
  std::string note_;
  /// By input. The others are the same for all samples.
  std::vector<bool> is_stacked_;
};

}  // namespace tract
