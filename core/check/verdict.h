#pragma once

#include <cmath>

#include "core/check/check.h"
#include "core/check/pass_search.h"

namespace tract {

/// The first node that is off, as the user knows it.
struct Divergence {
  Check check;
  Attributes attributes;
  std::vector<std::pair<std::string, Fact>> inputs;
  /// If the node is a constant, the nodes that read it.
  std::vector<std::string> readers;
};

/// A branch that was not taken, or the body of a loop that ended at once. None of its tensors could be compared.
struct IdleBody {
  std::string describe() const;

  std::string holder;
  /// "then", "case 2", "body".
  std::string label;
  bool is_loop;
};

/// What was found on one sample.
struct Verdict {
  bool holds() const { return failures.empty(); }
  /// Over the outputs.
  double largest_error() const;

  /// Empty outside a data set.
  std::string sample;
  std::vector<Check> outputs, nodes;
  std::optional<Divergence> divergence;
  std::vector<IdleBody> idle_bodies;
  std::optional<FaultyPass> faulty_pass;
  /// What the search for the fault found, if it found no place.
  std::string advice;
  std::vector<std::string> failures;

  /// Without the outputs. `nodes` may be emptied to save memory; these stay.
  int64_t inner_tensors = 0, elements = 0;
  /// The elements, of outputs and inner tensors, that only rounding noise lets pass.
  int64_t within_noise = 0;
  /// Tensors of the reference that this run does not compute, or draws at random.
  int64_t skipped = 0;
  double seconds = 0;
};

/// The figures of one output, over all runs and samples.
struct OutputTotals {
  std::string name;
  Similarity similarity;
  Agreement agreement;
  /// Of any one sample.
  double least_cosine = 1, least_sqnr = INFINITY;
  int64_t elements = 0, elements_off = 0;
};

std::vector<OutputTotals> output_totals(std::span<const Verdict> verdicts);

/// The failures of the gate on agreement, which is over all samples. It fails too if no output holds scores.
std::vector<std::string> check_agreement(const std::vector<OutputTotals>& outputs, const LossGates& gates);

}  // namespace tract
