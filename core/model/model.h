#pragma once

#include "core/model/bundle.h"
#include "core/model/inputs/input_file.h"
#include "core/model/options.h"

namespace tract {

struct AnalysisLog;
class Runnable;
class Streamable;

struct TensorInfo {
  std::string name;
  Fact fact;
};

/// A model in core ops, cut and described as its options say. No pass has run on it.
class Model : public ImportedGraph {
 public:
  struct Input {
    TensorId id;
    /// Whether the file declares its fact. Otherwise the fact is what the nodes that were cut away would give.
    bool is_declared;
  };

  /// A file or a folder in any of the `formats()`. A name that the model does not have is a UsageError.
  static Model load(const std::string& path, const ModelOptions& options = {});

  Model() = default;
  /// From a file that is open already. `values` holds values for the inputs, if there are any.
  explicit Model(std::shared_ptr<const ModelFile> file, ModelOptions options = {}, const Bundle* values = nullptr);

  /// Replaces what the file says of an input: `Fact(Type::F32, Dims{Dim::symbol("N"), 28, 28, 1})`.
  Model& set_input(const std::string& name, Fact fact);

  /// In the order in which runs take and give them.
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;

  /// Simplifies the graph, as far as the options' stage. The options are also the defaults of `Runnable::start`.
  Runnable optimise(const RunOptions& run = {}) const;
  /// To stream along `symbol`, `frames` at a time. The inputs' other dims must be fixed.
  Streamable pulse(int64_t frames, const std::string& symbol = "S", RunOptions run = {}) const;
  /// The same by `run.pulse`. `sizes` binds the other symbols.
  Streamable pulse(const RunOptions& run, const Bindings& sizes = {}) const;

  /// The stage `analyse`: solves the facts, names the inputs' unknown dims and binds the options' symbols. With a log,
  /// conflicts are recorded; without one, the first is thrown. The calls above analyse a copy if this was not called.
  void analyse(const std::optional<PulseOption>& pulse = {}, AnalysisLog* log = nullptr);
  /// Narrows the analysed inputs to the shapes of these values, so that the passes see every size.
  void fit_to(const Tensors& values);

  /// One per output of the graph.
  std::vector<TensorId> output_ids() const;
  bool is_fed(TensorId id) const;

  std::shared_ptr<const ModelFile> file;
  ModelOptions options;
  /// One per input of the graph.
  std::vector<Input> feeds;
  /// For each input, the value that its spec gives, or an empty tensor.
  Tensors given;
  /// For each spec, the input that it describes.
  std::vector<size_t> spec_targets;
  /// The files that the specs name.
  std::vector<InputFile> files;
  /// For each input, the flag that described it, or "" if the model did.
  std::vector<std::string> described_by;
  /// If it was analysed for a pulse: its symbol, which stays unbound in the graph, and the size that the options give.
  std::string stream_symbol;
  std::optional<int64_t> stream_length;

 private:
  Graph analysed_graph() const;

  bool is_analysed_ = false;
};

}  // namespace tract
