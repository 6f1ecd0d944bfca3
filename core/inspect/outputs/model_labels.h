#pragma once

#include "core/inspect/outputs/ranking.h"

namespace tract {

class Model;

/// The labels that a model's file carries, each for its own output.
class ModelLabels {
 public:
  explicit ModelLabels(const Model& model);

  /// As `rank_classes`, for the output at that position. Empty if it has no labels, or they do not fit it.
  Ranking rank(size_t output, const Tensor& value, int64_t top) const;
  size_t output_count() const { return labels_.size(); }

 private:
  std::vector<std::optional<Labels>> labels_;
};

}  // namespace tract
