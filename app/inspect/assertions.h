#pragma once

#include "app/options.h"
#include "tf/load.h"

namespace tract::app {

struct Listing;

/// `--assert-op-count`, `--assert-op-only` and `--assert-output-fact`. Each check adds a line to `failures` if it
/// fails.
class Assertions {
 public:
  using Failures = std::vector<std::string>;

  void declare(Flags& flags);

  void check_ops(const Listing& listing, Failures& failures) const;
  /// Of an analysed model, as it is when it runs with these options.
  void check_ops(const tf::Model& model, const Options& options, Failures& failures) const;

  bool describes_outputs() const { return !facts_.empty(); }
  /// By what is known before a run.
  void check_outputs(const tf::ModelFile& file, const Graph& graph, Failures& failures) const;
  void check_outputs(const tf::ModelFile& file, const std::vector<End>& ends, const Tensors& values,
                     Failures& failures) const;

 private:
  /// `fixed` are the symbols that stand for themselves. Any other stands for one size, whatever that is.
  void check_facts(const tf::ModelFile& file, const std::vector<End>& ends, const Facts& facts,
                   const std::vector<std::string>& fixed, Failures& failures) const;

  std::vector<std::pair<std::string, int64_t>> counts_;
  std::vector<std::string> allowed_;
  std::vector<InputSpec> facts_;
};

/// `*`, `?` and `[...]` as in a shell. A pattern also matches itself.
bool matches_glob(const std::string& pattern, const std::string& text);

}  // namespace tract::app
