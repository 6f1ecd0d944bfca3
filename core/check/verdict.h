#pragma once

#include <cmath>

#include "core/check/check.h"
#include "core/check/pass_search.h"
#include "core/model/model_file.h"

namespace tract {

/// Why two models part, as far as that can be told.
struct Cause {
  enum class Kind { Weights, Attribute, Op, MissingOp, Channels, Outputs, Range, Rounding };

  Kind kind;
  std::string text;
};

/// "weights", "attribute".
std::string_view name_of(Cause::Kind kind);

/// A tensor in the words of another model.
struct Counterpart {
  std::string name, op;
  Fact fact;
  Attributes attributes;
  /// Those between the last tensors that agree and this one.
  std::vector<Origin> nodes = {};
};

Counterpart counterpart_of(const ModelFile& file, const std::string& name, TensorId id, const Fact& fact);

/// How much of each of two models has a partner in the other.
struct PairedShare {
  struct Side {
    /// The computed ones that hold real numbers, without their reshapes and transposes.
    int64_t tensors = 0, paired_tensors = 0;
    /// The nodes that convolve or multiply matrices. A loop of them counts as one.
    int64_t products = 0, paired_products = 0;
  };
  Side model, other;
};

/// The first node that is off, as the user knows it.
struct Divergence {
  /// How the tensor differs. It may be within the tolerance, with an error that later layers enlarge.
  std::string describe() const;
  bool swaps_outputs() const { return cause && cause->kind == Cause::Kind::Outputs; }

  Check check;
  Attributes attributes;
  std::vector<std::pair<std::string, Fact>> inputs;
  /// If the node is a constant, the nodes that read it.
  std::vector<std::string> readers;

  // If the reference is another model.
  std::vector<Origin> nodes;
  std::optional<Counterpart> other;
  std::optional<Cause> cause;
  /// In a lossy model every layer is off, so this is the one that adds most error.
  bool is_by_rank = false;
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
