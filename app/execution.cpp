#include "app/execution.h"

#include <filesystem>

#include "app/stages.h"

namespace tract::app {

std::unique_ptr<Bundle> open_bundle(const std::optional<std::string>& path, const tf::ModelFile& file) {
  return path ? std::make_unique<Bundle>(*path, file) : nullptr;
}

void narrow_to_values(OpenModel& model, const InputValues& values, const Options& options) {
  if (values.have_one_shape() && !options.pulse) fit_to_inputs(model, values.turns[0]);
}

FedModel feed_model(std::shared_ptr<const tf::ModelFile> file, const Options& options, const ValueOptions& values,
                    const Bundle* bundle, Draw draw, tf::LoadOptions request) {
  FedModel model{open_model(std::move(file), options, std::move(request), bundle)};
  analyse_model(model, options);
  model.values = gather_inputs(model, values, bundle, draw);
  narrow_to_values(model, model.values, options);
  return model;
}

Options options_for_other_model(Options options, const std::string& path) {
  options.model = path;
  options.checkpoint.reset();
  if (!std::filesystem::is_directory(path) && std::filesystem::path(path).stem() != "saved_model")
    options.signature = options.tags = std::nullopt;
  return options;
}

Options without_pulse(Options options) {
  options.pulse.reset();
  if (options.stage == Stage::Pulse) options.stage = Stage::Declutter;
  return options;
}

Execution::Execution(Graph graph, const Options& options) : session_(options.thread_count()) {
  const PlanOptions plan_options = prepare_to_run(graph, options.stage.value_or(Stage::Optimize));
  runner_.emplace(std::move(graph), plan_options, session_);
}

Tensors Execution::run(const Tensors& inputs) {
  Tensors outputs;
  for (const Tensor& output : runner_->run(inputs)) outputs.push_back(output.owned());
  return outputs;
}

}  // namespace tract::app
