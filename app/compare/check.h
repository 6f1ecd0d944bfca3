#pragma once

#include "core/facts/fact.h"
#include "core/tensor/closeness.h"
#include "tf/graph_index.h"

namespace tract::app {

/// One tensor held against its reference.
struct Check {
  Check(std::string name, tf::TensorId id, const Tensor& got, const Tensor& want, const Tolerance& tolerance);

  bool holds() const { return closeness.holds() || is_within_rounding; }
  /// For one that does not hold: the share of elements that are off, the worst, and the largest errors.
  std::string describe() const;

  /// Over several runs, a turn key.
  std::string name;
  tf::TensorId id;
  std::string op;
  Fact fact;
  Closeness closeness;
  /// See cancellation.h.
  bool is_within_rounding = false;
  /// The position and the two values of the worst element, if any is off.
  Ints worst;
  std::string got_text, want_text;
};

}  // namespace tract::app
