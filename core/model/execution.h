#pragma once

#include "core/model/inputs/input_values.h"
#include "core/model/runnable.h"
#include "core/model/streamable.h"

namespace tract {

/// An analysed model, with values for its inputs.
struct FedModel : Model {
  InputValues values;
};

/// Null if there is no path.
std::unique_ptr<Bundle> open_bundle(const std::optional<std::string>& path, const ModelFile& file);

/// The same for a file of expected tensors. `inputs` is the file that feeds the model, which may be the same one.
std::unique_ptr<Bundle> open_expected(const std::optional<std::string>& path, const ModelFile& file,
                                      const ModelOptions& options, const std::optional<std::string>& inputs);

/// If all the runs have one shape, and do not stream, narrows the analysed graph to it.
void narrow_to_values(Model& model, const InputValues& values, const RunOptions& run);

/// Opens the model, analyses it, gathers its inputs and narrows it to them.
FedModel feed_model(std::shared_ptr<const ModelFile> file, const ModelOptions& options, const RunOptions& run,
                    const ValueOptions& values, const Bundle* bundle, Draw draw);

/// Runs an analysed graph on whole inputs, as `run` does: in a `Context`, or if the options have a pulse, in a
/// `StreamContext`. By default it uses every core.
class Execution {
 public:
  Execution(Graph graph, const RunOptions& options);

  /// With memory, variables and threads of its own. It shares the plans and the weights, unless it streams.
  Execution for_another_caller() const;

  Session& session();
  /// The outputs may be kept.
  Tensors run(const Tensors& inputs);
  /// Gives the variables their first values again.
  void reset() { session().variables.clear(); }
  /// Plans, and gives a function that does the work of the steady state once: the next run, or the next pulse. Call it
  /// with the options in force.
  std::function<void()> repeater(const std::vector<Tensors>& runs);
  /// With a pulse: the pulsed graph for inputs of these sizes. Valid until the next call.
  const PulsedGraph& pulsed_for(const Tensors& inputs);

 private:
  explicit Execution(const RunOptions& options);
  StreamContext& stream_for(const Tensors& inputs);

  std::shared_ptr<ContextSession> session_;
  std::optional<Runnable> runnable_;
  std::optional<Context> context_;

  // With a pulse: the analysed graph, and its stream for the latest sizes of the other symbols.
  Graph graph_;
  Bindings sizes_;
  std::optional<StreamContext> stream_;
};

}  // namespace tract
