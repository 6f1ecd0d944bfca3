#pragma once

#include "app/flags.h"
#include "app/input_spec.h"
#include "app/media/options.h"

namespace tract::app {

enum class Stage { Load, Analyse, Type, Declutter, Pulse, Optimize };

std::string_view name_of(Stage stage);
/// An unknown name is a UsageError.
Stage parse_stage(std::string_view name);

enum class Colour { Auto, Always, Never };

/// `--pulse`.
struct PulseOption {
  std::string symbol;
  int64_t frames;
};

/// The options that every command takes.
struct Options {
  void declare_output_flags(Flags& flags);
  void declare_model_flags(Flags& flags);

  /// Refuses flags that do not go together.
  void check() const;

  /// `--threads`, or else the cores that this process may use.
  int thread_count() const;

  std::string model;
  std::optional<std::string> signature, tags, checkpoint;
  std::vector<InputSpec> input_specs;
  std::vector<std::string> input_nodes, output_nodes;
  std::optional<std::string> facts_bundle;
  /// Tensors and the text of their values.
  std::vector<std::pair<std::string, std::string>> fixes;
  Bindings bindings;
  std::optional<Stage> stage;
  std::optional<PulseOption> pulse;
  std::optional<int64_t> threads;
  MediaOptions media;

  bool json = false;
  bool quiet = false;
  int verbosity = 0;
  Colour colour = Colour::Auto;
};

/// Applies `TRACT_ISA`, which `--isa` overrides.
void apply_environment();

}  // namespace tract::app
