#include "app/execution.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "app/stages.h"
#include "app/stream/pulsing.h"

namespace tract::app {

std::unique_ptr<Bundle> open_bundle(const std::optional<std::string>& path, const tf::ModelFile& file) {
  return path ? std::make_unique<Bundle>(*path, file) : nullptr;
}

std::unique_ptr<Bundle> open_reference(const std::optional<std::string>& path, const tf::ModelFile& file,
                                       const Options& options, const std::optional<std::string>& inputs) {
  std::unique_ptr<Bundle> bundle = open_bundle(path, file);
  if (!bundle) return nullptr;
  std::error_code missing;
  const bool holds_inputs = inputs && std::filesystem::equivalent(*path, *inputs, missing);
  bundle->prefer_outputs(file, [&](tf::TensorId input) {
    const auto gives = [&](const InputSpec& spec) {
      return (spec.values || spec.file) && file.find(spec.name) == input;
    };
    const auto fixes = [&](const auto& fix) { return file.find(fix.first) == input; };
    return holds_inputs && std::ranges::none_of(options.input_specs, gives) &&
           std::ranges::none_of(options.fixes, fixes);
  });
  return bundle;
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

Execution::Execution(Graph graph, const Options& options)
    : session_(options.thread_count()), stage_(options.stage.value_or(Stage::Optimize)), pulse_(options.pulse) {
  if (pulse_) {
    graph_ = std::move(graph);
    return;
  }
  const PlanOptions plan_options = prepare_to_run(graph, stage_);
  runner_.emplace(std::move(graph), plan_options, session_);
}

Execution::~Execution() = default;

Stream& Execution::stream_for(const Tensors& inputs) {
  Facts facts;
  for (const Tensor& input : inputs) facts.push_back(Fact::like(input));
  Bindings sizes = match_inputs(graph_, facts);
  sizes.erase(pulse_->symbol);
  if (!stream_ || sizes != sizes_)
    stream_ = std::make_unique<Stream>(plan_stream(graph_, *pulse_, stage_, sizes), session_);
  sizes_ = std::move(sizes);
  return *stream_;
}

std::function<void()> Execution::repeater(const std::vector<Tensors>& turns) {
  const auto in_turn = [](std::vector<Tensors> all, auto use) {
    return [all = std::move(all), use, next = size_t{0}]() mutable {
      use(all[next]);
      if (++next == all.size()) next = 0;
    };
  };
  if (pulse_) {
    Stream& stream = stream_for(turns[0]);
    return in_turn(cut_into_pulses(stream.pulsed(), turns[0]), [&stream](const Tensors& pulse) { stream.push(pulse); });
  }
  State& state = runner_->state_for(turns[0]);
  if (turns.size() > 1) return in_turn(turns, [this](const Tensors& turn) { runner_->run(turn); });
  // Inputs are bound once, as a caller that fills them in place does, and as other runtimes are timed.
  return [&state, inputs = turns[0], is_bound = false]() mutable {
    std::exchange(is_bound, true) ? state.run() : state.run(inputs);
  };
}

Tensors Execution::run(const Tensors& inputs) {
  if (pulse_) return stream_through(stream_for(inputs), inputs);
  Tensors outputs;
  for (const Tensor& output : runner_->run(inputs)) outputs.push_back(output.owned());
  return outputs;
}

}  // namespace tract::app
