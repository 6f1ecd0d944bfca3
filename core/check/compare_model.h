#pragma once

#include <variant>

#include "core/check/data_set.h"
#include "core/check/layer_errors.h"
#include "core/check/reduction.h"
#include "core/check/reference.h"
#include "core/check/verdict.h"
#include "core/data/data_set_options.h"

namespace tract {

/// Tensors by name in an .npz file, with the inputs unless others are given; or a folder of such files.
struct StoredTensors {
  std::string path;
};
/// The runtime of the model's own format, in that Python.
struct LiveRuntime {
  std::string python = "python3";
};
/// For a model that runs in pulses: its run over the whole signal.
struct WholeRun {};

struct CompareOptions {
  /// A stage stands for the model itself at that stage.
  std::variant<StoredTensors, LiveRuntime, Stage, WholeRun, OtherModel> reference;
  ValueOptions values;
  Tolerance tolerance;
  /// Lets errors flow from node to node, instead of feeding each the reference's tensors.
  bool is_cumulative = false;
  /// The part of a data set to compare.
  std::optional<Shard> shard;
  /// Where to write the inputs and the reference's tensors: a file, or a folder for a data set.
  std::optional<std::string> save_path;
  /// Whether to give each of the layers its `distributions`.
  bool keeps_distributions = false;
  /// The format in which to make a `reduction` if the check fails, such as `export_format()`.
  const Format* reduces_to = nullptr;
  /// Called before each sample. The total is 0 if it is not known.
  std::function<void(size_t done, size_t failed, size_t total)> on_progress;
  /// A table or lines of text as the inputs. Its samples are compared one at a time.
  DataSetOptions data;
};

struct ModelVerdict {
  bool holds() const { return failures.empty(); }

  /// Completes "compared with ...".
  std::string reference_name;
  bool is_data_set = false;
  /// One per sample.
  std::vector<Verdict> verdicts;
  /// The failures of the first few failing samples, followed by `gaps`.
  std::vector<std::string> failures;
  /// Failures of no one sample: outputs that prove nothing, because they were empty or never finite, and too little
  /// agreement.
  std::vector<std::string> gaps;
  /// Over all samples.
  std::vector<OutputTotals> outputs;
  /// Whether a side computes with narrow numbers, or gates were given.
  bool is_lossy = false;
  /// The inner tensors that were compared, by the error that each adds by itself, the largest first.
  std::vector<LayerError> layers;
  /// If the reference is another model.
  std::optional<PairedShare> paired;
  /// The smallest piece that still fails on the first failing sample, and the same of the other model. If the first
  /// was asked for and could not be made, `failures` says why.
  std::optional<Reduction> reduction, other_reduction;
  /// Notes on inputs that were drawn or defaulted, and on symbols that were bound.
  std::vector<std::string> notes;
  /// What both sides' unseeded ops drew from.
  OpSeed op_seed;
  /// The samples that could not be read or run. Each has a verdict with the cause as its failure.
  int64_t bad_samples = 0;
};

/// Compares a model's outputs and inner tensors with a reference, and finds where they diverge. If it throws, `result`
/// holds the samples that were judged until then.
void compare_model(const std::shared_ptr<const ModelFile>& file, const ModelOptions& options, const RunOptions& run,
                   const CompareOptions& compare, ModelVerdict& result);
ModelVerdict compare_model(const std::string& path, CompareOptions compare, const ModelOptions& options = {},
                           const RunOptions& run = {});

}  // namespace tract
