#pragma once

#include "core/inspect/listing.h"

namespace tract {

struct Cost {
  /// Unknown if a size that it needs is.
  Dim multiply_adds = 0;
  /// The elements of weights: constants other than scalars and small tensors of axes or sizes.
  int64_t parameters = 0;
  int64_t parameter_bytes = 0;
};

/// Of one run of the row, its bodies included. Its parameters are those that it reads or holds.
Cost cost_of(const Listing& listing, const Listing::Row& row);

/// Weights count once, however many rows read them.
Cost total_cost(const Listing& listing);

/// The greatest first, leaving out ops that have none. The ops inside bodies count, times their iterations.
std::vector<std::pair<std::string, Dim>> multiply_adds_by_op(const Listing& listing);

struct PeakMemory {
  Dim bytes = 0;
  /// The row at which it is reached.
  std::string row;
};

/// The most that tensors other than constants hold at once, if the rows run in order and views share memory.
PeakMemory peak_activations(const Listing& listing);

/// "2*N + 3", with each coefficient written by `in_units`; "?" if unknown.
std::string describe_amount(const Dim& amount, std::string (*in_units)(double));

/// A size to compare symbolic amounts by: their value if all symbols are large. 0 if unknown.
double magnitude(const Dim& amount);

}  // namespace tract
