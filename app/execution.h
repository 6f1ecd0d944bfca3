#pragma once

#include "app/input_values.h"
#include "core/runtime/runner.h"

namespace tract::app {

/// An analysed model, with values for its inputs.
struct FedModel : OpenModel {
  InputValues values;
};

/// Null if there is no path.
std::unique_ptr<Bundle> open_bundle(const std::optional<std::string>& path, const tf::ModelFile& file);

/// Opens the model, analyses it and gathers its inputs. If all the runs have one shape, the graph is narrowed to it.
FedModel feed_model(std::shared_ptr<const tf::ModelFile> file, const Options& options, const ValueOptions& values,
                    const Bundle* bundle, Draw draw, tf::LoadOptions request = {});

/// An analysed graph as `run` runs it: at the options' stage, on their threads.
class Execution {
 public:
  Execution(Graph graph, const Options& options);

  Session& session() { return session_; }
  /// Plans for the inputs' shapes, if they are new. Valid until the next call.
  State& state_for(const Tensors& inputs) { return runner_->state_for(inputs); }
  /// The outputs may be kept.
  Tensors run(const Tensors& inputs);

 private:
  Session session_;
  std::optional<Runner> runner_;
};

}  // namespace tract::app
