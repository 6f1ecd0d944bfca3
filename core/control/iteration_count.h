#pragma once

#include <cstdint>

namespace tract::ops {

/// Counts a while loop's iterations against a limit. The loops and scans inside it add to the same count, or an
/// endless loop around a long one would take the square of the limit to fail.
class IterationCount {
 public:
  explicit IterationCount(int64_t limit);
  IterationCount(const IterationCount&) = delete;
  ~IterationCount();

  /// Past the limit is an Error.
  void add_one() const;
  /// For a scan, which is sure to end. Does nothing outside a while loop.
  static void add_frames(int64_t frames);

 private:
  int64_t limit_;
};

}  // namespace tract::ops
