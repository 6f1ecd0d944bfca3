#pragma once

#include "core/inspect/listing.h"
#include "core/tensor/distribution.h"

namespace tract {

struct TensorStatistics {
  /// What storing it in f16 would lose, as a sentence. Empty if that is only rounding.
  std::string f16_warning() const;

  std::string name;
  /// The row that computes it, or for a weight the first that reads it.
  std::string node;
  Fact fact;
  Distribution distribution;
};

/// How the numbers in a model are spread.
struct ModelStatistics {
  /// Of the weights: the constants of floats, and those of integers that are more than axes and sizes.
  explicit ModelStatistics(const Listing& listing);

  /// Those of the weights, and then of the activations in running order.
  std::vector<std::string> f16_warnings() const;

  std::vector<TensorStatistics> weights;
  /// See `measure_activations`.
  std::vector<TensorStatistics> activations;
  bool has_run = false;
};

}  // namespace tract
