#pragma once

#include "core/inspect/outputs/labels.h"
#include "core/tensor/tensor.h"

namespace tract {

struct RankedClass {
  int64_t index;
  /// Missing if the output holds the classes themselves.
  std::optional<double> score;
  std::optional<std::string> label;
};

/// For each row of an output, its classes with the best first.
using Ranking = std::vector<std::vector<RankedClass>>;

/// The `top` best scores along the last axis. With labels, an output of class numbers gives those classes instead.
/// Empty if the output holds neither, or the labels do not fit it.
Ranking rank_classes(const Tensor& output, int64_t top, const Labels* labels = nullptr);

/// The same for many outputs, as it fits the labels to a number of classes only once. One thread uses it at a time.
class Ranker {
 public:
  /// The labels must outlive it.
  explicit Ranker(int64_t top, const Labels* labels = nullptr);

  Ranking rank(const Tensor& output);
  bool has_labels() const { return labels_ != nullptr; }

 private:
  int64_t top_;
  const Labels* labels_;
  std::map<int64_t, std::optional<ClassNames>> names_by_count_;
};

}  // namespace tract
