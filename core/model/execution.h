#pragma once

#include "core/model/inputs/input_values.h"
#include "core/runtime/runner.h"

namespace tract {

class Stream;

/// An analysed model, with values for its inputs.
struct FedModel : Model {
  InputValues values;
};

/// Null if there is no path.
std::unique_ptr<Bundle> open_bundle(const std::optional<std::string>& path, const ModelFile& file);

/// The same for a file of expected tensors. `inputs` is the file that feeds the model, which may be the same one.
std::unique_ptr<Bundle> open_reference(const std::optional<std::string>& path, const ModelFile& file,
                                       const ModelOptions& options, const std::optional<std::string>& inputs);

/// If all the runs have one shape, and do not stream, narrows the analysed graph to it.
void narrow_to_values(Model& model, const InputValues& values, const RunOptions& run);

/// Opens the model, analyses it, gathers its inputs and narrows it to them.
FedModel feed_model(std::shared_ptr<const ModelFile> file, const ModelOptions& options, const RunOptions& run,
                    const ValueOptions& values, const Bundle* bundle, Draw draw);

/// An analysed graph as `run` runs it: at the options' stage, on their threads, whole or in pulses.
class Execution {
 public:
  Execution(Graph graph, const RunOptions& options);
  ~Execution();

  Session& session() { return session_; }
  /// Plans, and gives a function that does the work of the steady state once: the next turn, or the next pulse.
  std::function<void()> repeater(const std::vector<Tensors>& turns);
  /// With `--pulse`: the stream for inputs of these sizes. Valid until the next call.
  Stream& stream_for(const Tensors& inputs);
  /// The outputs may be kept.
  Tensors run(const Tensors& inputs);
  /// Gives the variables their first values again.
  void reset() { session_.variables.clear(); }

 private:
  Session session_;
  Stage stage_;
  std::optional<PulseOption> pulse_;
  std::optional<Runner> runner_;

  // With `--pulse`: the analysed graph, and its stream for the sizes of the other symbols that were met last.
  Graph graph_;
  Bindings sizes_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace tract
