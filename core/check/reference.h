#pragma once

#include <functional>

#include "core/check/narrow_types.h"
#include "core/check/outputs.h"
#include "core/check/tensor_store.h"
#include "core/model/execution.h"

namespace tract {

struct Findings;
struct Verdict;

/// What a reference says of one run. A tensor may be decoded only when it is asked for.
using RunAnswers = std::map<TensorId, std::function<Tensor()>>;

struct Answers {
  /// The value may be a borrowed one.
  void add(size_t run, TensorId id, const Tensor& value);

  std::vector<RunAnswers> runs;
  /// What is wrong with the reference itself, such as a key that names no tensor.
  std::vector<std::string> failures;
  TensorStore store;
};

/// Successive runs from a fresh state.
struct Sample {
  std::vector<Tensors> runs;
  /// The file of `--npz`.
  const Bundle* expected = nullptr;
};

/// Where the expected tensors come from.
class Reference {
 public:
  virtual ~Reference() = default;
  /// Completes "compared with ...".
  virtual std::string name() const = 0;
  /// Its inner tensors may then validly differ, and serve only to locate the cause of a differing output.
  virtual bool is_other_model() const { return false; }
  /// Missing if it stands for the model as its file has it.
  virtual std::optional<Narrowness> narrowness() const { return std::nullopt; }
  /// What was assumed in order to compare with it.
  virtual std::vector<std::string> notes() const { return {}; }
  /// Inner tensors may be left out unless they are asked for.
  virtual Answers answer(const Sample& sample, bool with_inner) = 0;
  /// Compares outputs of `graph` with their answers. Rounding noise is measured on it, unless the reference has a
  /// graph of its own.
  virtual std::vector<Comparison> compare(const std::vector<OutputPair>& pairs, const Tolerance& tolerance,
                                          const Graph& graph, const Sample& sample,
                                          const UnrewrittenRunner& runner) const {
    return compare_outputs(pairs, tolerance, graph, sample.runs, runner);
  }
  /// For another model, once the outputs of `verdict` are checked: pairs the inner tensors. If an output differs, it
  /// finds where they part.
  virtual void examine(const Sample& /*sample*/, const std::vector<OutputPair>& /*outputs*/,
                       const Tolerance& /*tolerance*/, Verdict& /*verdict*/, Findings& /*findings*/) {}
};

// The model is analysed, and must outlive the reference.
std::unique_ptr<Reference> npz_reference(const Model& model, const std::string& path);
/// The model itself, as these options would run it.
std::unique_ptr<Reference> own_reference(const Model& model, const RunOptions& options, std::string name);

/// A second model, of any format.
struct OtherModel {
  /// As the user gave it.
  std::string path;
  /// The `compare_model` that takes a path opens it, if it is null.
  std::shared_ptr<const ModelFile> file;
  /// Inputs or outputs that belong together, by their names in the first model and in this one.
  std::vector<std::pair<std::string, std::string>> pairs = {};
};

/// `options` cut and describe the other model.
std::unique_ptr<Reference> model_reference(const Model& model, const RunOptions& run, const OtherModel& other,
                                           const ModelOptions& options, bool is_cumulative);
/// The outputs to compare with the other model, if the default ones will not do; otherwise none. A plain graph does
/// not say what its outputs are, so one that another node reads is found by the other model's name for it.
std::vector<std::string> outputs_to_compare(const Model& model, const ModelFile& other);

}  // namespace tract
