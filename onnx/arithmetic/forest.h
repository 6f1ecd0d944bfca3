#pragma once

#include "core/graph/op.h"

namespace tract::onnx {

/// The decision trees of an ensemble.
struct Forest {
  /// In the order of the standard's numbers.
  enum class Test : uint8_t { LessEqual, Less, GreaterEqual, Greater, Equal, NotEqual, Member };
  enum class Aggregate { Average, Sum, Min, Max };

  /// A link to a split is its position, and one to a leaf is negative.
  static int64_t leaf_link(int64_t leaf) { return ~leaf; }

  struct Split {
    Test test = Test::LessEqual;
    bool takes_nan = false;
    int64_t feature = 0;
    /// For `Member`, the position of its set.
    double threshold = 0;
    int64_t if_true = 0, if_false = 0;
  };
  struct Vote {
    int64_t target = 0;
    double weight = 0;
  };

  std::vector<Split> splits;
  std::vector<std::vector<Vote>> leaves;
  std::vector<std::vector<double>> sets;
  Ints roots;
  int64_t targets = 1;
  Aggregate aggregate = Aggregate::Sum;
};

/// (features [samples, count] of f64) → the aggregated votes [samples, targets]. A forest with a link that leads
/// nowhere or round in a circle is an Error.
OpPtr forest_scores(Forest forest);

}  // namespace tract::onnx
