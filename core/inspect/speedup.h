#pragma once

#include "core/inspect/timing.h"

namespace tract {

/// How many times as fast one workload is as another.
struct Speedup {
  struct Interval {
    double low, high;
  };

  /// Whether the interval leaves out 1.
  bool is_significant() const { return interval && (interval->low > 1 || interval->high < 1); }
  /// Of the other workload over this one.
  Speedup inverse() const;

  /// Of the medians.
  double ratio = 1;
  /// At a confidence of 95%. Missing if there were too few slices to tell.
  std::optional<Interval> interval;
};

/// For two results of one call of `measure`.
Speedup speedup_over(const Latency& own, const Latency& other);

}  // namespace tract
