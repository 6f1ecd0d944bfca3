#include "core/model/execution.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/model/pulsing.h"
#include "core/model/stages.h"

namespace tract {

std::unique_ptr<Bundle> open_bundle(const std::optional<std::string>& path, const ModelFile& file) {
  return path ? std::make_unique<Bundle>(*path, file) : nullptr;
}

std::unique_ptr<Bundle> open_reference(const std::optional<std::string>& path, const ModelFile& file,
                                       const ModelOptions& options, const std::optional<std::string>& inputs) {
  std::unique_ptr<Bundle> bundle = open_bundle(path, file);
  if (!bundle) return nullptr;
  std::error_code missing;
  const bool holds_inputs = inputs && std::filesystem::equivalent(*path, *inputs, missing);
  bundle->prefer_outputs(file, [&](TensorId input) {
    const auto gives = [&](const InputSpec& spec) {
      return (spec.values || spec.file) && file.find(spec.name) == input;
    };
    const auto fixes = [&](const auto& fix) { return file.find(fix.first) == input; };
    return holds_inputs && std::ranges::none_of(options.input_specs, gives) &&
           std::ranges::none_of(options.fixes, fixes);
  });
  return bundle;
}

void narrow_to_values(Model& model, const InputValues& values, const RunOptions& run) {
  if (values.have_one_shape() && !run.pulse) model.fit_to(values.turns[0]);
}

FedModel feed_model(std::shared_ptr<const ModelFile> file, const ModelOptions& options, const RunOptions& run,
                    const ValueOptions& values, const Bundle* bundle, Draw draw) {
  FedModel model{Model(std::move(file), options, bundle)};
  model.analyse(run.pulse);
  model.values = gather_inputs(model, values, bundle, draw);
  narrow_to_values(model, model.values, run);
  return model;
}

Execution::Execution(Graph graph, const RunOptions& options)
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

}  // namespace tract
