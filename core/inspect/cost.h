#pragma once

#include "core/inspect/listing.h"

namespace tract {

struct Inspection;

struct Cost {
  /// Unknown if a size that it needs is.
  Dim multiply_adds = 0;
  /// The elements of weights: constants other than scalars and small tensors of axes or sizes.
  int64_t parameters = 0;
  int64_t parameter_bytes = 0;
};

/// Of one run of the row, its bodies included. Its parameters are those that it reads or holds.
Cost cost_of(const Listing& listing, const Listing::Row& row);

/// The tensors that count as the row's parameters.
Tensors weights_of(const Listing& listing, const Listing::Row& row);

/// Weights count once, however many rows read them.
Cost total_cost(const Listing& listing);

/// The greatest first, leaving out ops that have none. The ops inside bodies count, times their iterations.
std::vector<std::pair<std::string, Dim>> multiply_adds_by_op(const Listing& listing, const Bindings& sizes = {});

struct PeakMemory {
  Dim bytes = 0;
  /// The row at which it is reached.
  std::string row;
};

/// The most that tensors other than constants hold at once, if the rows run in order and views share memory.
PeakMemory peak_activations(const Listing& listing, const Bindings& sizes = {});

/// "2*N + 3", with each coefficient written by `in_units`; "?" if unknown.
std::string describe_amount(const Dim& amount, std::string (*in_units)(double));

/// Sizes for the inputs' symbols at which to compare amounts: those of the suggested command, if there is one.
Bindings assumed_sizes(const Inspection& inspection);

/// `sizes`, changed to those that these inputs give their symbols.
Bindings sizes_of_run(const Listing& listing, const std::vector<std::pair<std::string, Fact>>& inputs, Bindings sizes);

/// Its value at these sizes. A symbol that they leave out is large.
Dim bound_amount(const Dim& amount, Bindings sizes);
/// The same as a number, or 0 if it is unknown.
double magnitude(const Dim& amount, const Bindings& sizes = {});

}  // namespace tract
