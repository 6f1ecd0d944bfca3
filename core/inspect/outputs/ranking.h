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

}  // namespace tract
