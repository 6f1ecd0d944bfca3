#pragma once

#include "app/cli/flags.h"
#include "tract/tract.h"

namespace tract::app {

enum class Colour { Auto, Always, Never };

/// The options that every command takes.
struct Options : ModelOptions, RunOptions {
  // The model's hold for its runs too.
  using ModelOptions::in_force;
  using ModelOptions::limits;
  using ModelOptions::op_seed;

  void declare_output_flags(Flags& flags);
  void declare_model_flags(Flags& flags);

  /// Refuses flags that do not go together.
  void check() const;

  /// For a second model on one command line.
  Options for_other_model(const std::string& path) const;

  /// The path.
  std::string model;

  bool json = false;
  bool quiet = false;
  int verbosity = 0;
  Colour colour = Colour::Auto;

  /// The command line. A name that stands in it is shown as it was written.
  std::vector<std::string> words;
  /// Of the model, once `open_file` has opened it. Errors and reports may outlive the file.
  mutable std::shared_ptr<const ShortNames> short_names;
};

std::shared_ptr<const ModelFile> open_file(const Options& options, bool takes_any_signature = false);

/// Applies `TRACT_ISA`, which `--isa` overrides.
void apply_environment(Options& options);

}  // namespace tract::app
