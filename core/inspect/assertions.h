#pragma once

#include "core/base/glob.h"
#include "core/model/model.h"

namespace tract {

struct Listing;

/// What a model's ops and outputs must be. Each check adds a line to `failures` if it fails.
class Assertions {
 public:
  using Failures = std::vector<std::string>;

  void check_ops(const Listing& listing, const Format& format, Failures& failures) const;
  /// Of an analysed model, as it is when it runs with `run`.
  void check_ops(const Model& model, const RunOptions& run, Failures& failures) const;

  bool describes_outputs() const { return !output_facts.empty(); }
  /// By what is known before a run.
  void check_outputs(const ModelFile& file, const Graph& graph, Failures& failures) const;
  void check_outputs(const ModelFile& file, const std::vector<NamedOutlet>& outputs, const Tensors& values,
                     Failures& failures) const;

  /// Patterns of ops, and how many nodes must match each.
  std::vector<std::pair<std::string, int64_t>> op_counts;
  /// Patterns of the only ops that there may be, inputs and constants aside. Empty allows any.
  std::vector<std::string> allowed_ops;
  /// By name, or else by position.
  std::vector<InputSpec> output_facts;

 private:
  /// `fixed` are the symbols that stand for themselves. Any other stands for one size, whatever that is.
  void check_facts(const ModelFile& file, const std::vector<NamedOutlet>& outputs, const Facts& facts,
                   const std::vector<std::string>& fixed, Failures& failures) const;
};

}  // namespace tract
