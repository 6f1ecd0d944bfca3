#pragma once

#include <cmath>
#include <map>

#include "core/check/narrow_types.h"
#include "core/tensor/distribution.h"
#include "core/tensor/similarity.h"

namespace tract {

/// How well a quantised range suits the real values that it has to hold.
struct RangeUse {
  void add(const Tensor& reals);

  /// The part of the range that the values span.
  double used_percent() const;
  /// Of the values.
  double clipped_percent() const { return 100.0 * double(clipped) / double(std::max<int64_t>(storage.elements, 1)); }

  QuantisedRange range;
  /// Of the values.
  double min = INFINITY, max = -INFINITY;
  int64_t clipped = 0;
  /// Between the values and what the range leaves of them.
  Similarity storage = {};
};

/// The error that one layer adds by itself, when it is fed the reference's tensors. It is summed over all samples.
struct LayerError {
  /// The layer's result.
  std::string name, op;
  TensorId id;
  /// The same in another model, if that is the reference.
  std::string other_name, other_op;
  Similarity similarity;
  std::optional<RangeUse> range;
  /// The model's tensor and then the reference's, in the sample on which they differ most. Empty unless asked for.
  std::vector<Distribution> distributions;
};

class LayerErrors {
 public:
  explicit LayerErrors(bool keeps_distributions) : keeps_distributions(keeps_distributions) {}

  /// Gives the number of the layer with those names, which is added if it is new.
  size_t find(const LayerError& names);
  LayerError& operator[](size_t layer) { return entries_[layer].layer; }
  void add(size_t layer, const Similarity& similarity, const Tensor& got, const Tensor& want);
  void set_inputs(size_t layer, std::vector<size_t> inputs) { entries_[layer].inputs = std::move(inputs); }

  /// The largest error first. A layer that reads a badly stored tensor never comes before that tensor's layer, since a
  /// wrong scale spoils both.
  std::vector<size_t> ranking() const;
  std::vector<LayerError> ranked() const;

  const bool keeps_distributions;

 private:
  struct Entry {
    LayerError layer;
    std::vector<size_t> inputs = {};
    double worst_error = -1;
  };
  std::vector<Entry> entries_;
  std::map<std::pair<std::string, std::string>, size_t> numbers_;
};

/// 0 for none.
double median_of(std::vector<double> values);

}  // namespace tract
