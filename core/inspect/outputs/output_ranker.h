#pragma once

#include <deque>

#include "core/inspect/outputs/ranking.h"

namespace tract {

class Model;

/// Ranks the classes in each output of a model. One thread uses it at a time.
class OutputRanker {
 public:
  /// With no `labels`, each output has those that the model's file carries for it. They must outlive the ranker.
  OutputRanker(const Model& model, int64_t top, const Labels* labels = nullptr);
  OutputRanker(const OutputRanker&) = delete;

  /// As `rank_classes`, for the output at that position. A file's labels that do not fit it are passed over.
  Ranking rank(size_t output, const Tensor& value);
  bool has_labels(size_t output) const { return rankers_[output].has_labels(); }
  size_t output_count() const { return rankers_.size(); }

 private:
  int64_t top_;
  std::deque<Labels> carried_;
  std::vector<Ranker> rankers_;
};

}  // namespace tract
