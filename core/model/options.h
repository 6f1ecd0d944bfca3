#pragma once

#include "core/base/option_scope.h"
#include "core/cpu/lowering/arithmetic.h"
#include "core/kernels/isa.h"
#include "core/model/format.h"
#include "core/model/inputs/input_spec.h"
#include "core/model/inputs/media_options.h"

namespace tract {

/// What to take from a file, and what is known of its inputs. docs/models.md describes the flags that set these.
struct ModelOptions {
  ReadOptions read_options() const { return {signature, tags, checkpoint, false, maps_files, limits, function}; }
  OptionScope in_force() const { return OptionScope(limits, op_seed, maps_files); }
  /// For a second model that is cut and described alike. What chooses within a SavedModel holds only if that is one
  /// too.
  ModelOptions for_other_model(const std::string& path) const;

  /// Tensors to cut the graph at. The file's own inputs that the outputs still need come after these.
  std::vector<std::string> inputs;
  /// By default, the signature's outputs, or the nodes that nothing reads.
  std::vector<std::string> outputs;
  /// See `ReadOptions`.
  std::optional<std::string> signature, tags, checkpoint;

  /// Types, shapes and values of inputs. One that names an inner tensor cuts the graph there.
  std::vector<InputSpec> input_specs;
  /// How the pictures and sounds that those name become tensors.
  MediaOptions media;
  /// An .npz file whose arrays give the inputs' types and shapes.
  std::optional<std::string> facts_bundle;
  /// Tensors to make constant, and the text of their values.
  std::vector<std::pair<std::string, std::string>> fixes;
  /// Sizes for the inputs' symbols.
  Bindings bindings;

  /// Names for which the caller has values. An optional input among them becomes an input.
  std::vector<std::string> offered;
  /// See `Cut`.
  bool keep_optional_inputs = false, labels_bodies = false;

  /// See `ReadOptions`.
  bool maps_files = false;
  /// For loading the model, and for all that is made from it unless `RunOptions` has others.
  Limits limits;
  OpSeed op_seed;
  /// See `ReadOptions`.
  std::optional<std::string> function;
};

/// The steps from a file to a graph that is tuned for this CPU. docs/architecture.md says what each does.
enum class Stage { Load, Analyse, Type, Declutter, Pulse, Optimize };

std::string_view name_of(Stage stage);
/// An unknown name is a UsageError.
Stage parse_stage(std::string_view name);

std::string_view name_of(Precision precision);
/// An unknown name is a UsageError.
Precision precision_named(std::string_view name);

/// Streaming along the axis of a symbol, that many frames at a time.
struct PulseOption {
  std::string symbol;
  int64_t frames;
};

/// How a model is run.
struct RunOptions {
  /// `threads`, or else the cores that this process may use.
  int thread_count() const;
  /// For a run over the whole of a signal.
  RunOptions without_pulse() const;
  /// With those limits and that seed, where it has none of its own.
  RunOptions with_defaults(const Limits& other_limits, const OpSeed& other_seed) const;
  OptionScope in_force() const { return OptionScope(limits, op_seed); }
  Arithmetic arithmetic() const { return {precision, keep_f32}; }

  /// By default `Optimize`. An earlier one evaluates each op plainly.
  std::optional<Stage> stage;
  std::optional<PulseOption> pulse;
  std::optional<int64_t> threads;
  /// Use no wider instruction set than this. By default, the widest that the CPU has.
  std::optional<kernels::Isa> isa;
  /// By default the model's.
  Limits limits;
  OpSeed op_seed;
  /// Of products with constant weights, at the stage `Optimize`. See docs/precision.md.
  Precision precision = Precision::F32;
  /// Globs for the nodes that `precision` leaves alone.
  std::vector<std::string> keep_f32;
};

}  // namespace tract
