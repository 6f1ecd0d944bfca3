#include "core/model/execution.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/model/context_session.h"
#include "core/model/pulsing.h"
#include "core/runtime/runner.h"

namespace tract {

std::unique_ptr<Bundle> open_bundle(const std::optional<std::string>& path, const ModelFile& file) {
  return path ? std::make_unique<Bundle>(*path, file) : nullptr;
}

std::unique_ptr<Bundle> open_expected(const std::optional<std::string>& path, const ModelFile& file,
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
  if (values.have_one_shape() && !run.pulse) model.fit_to(values.runs[0]);
}

FedModel feed_model(std::shared_ptr<const ModelFile> file, const ModelOptions& options, const RunOptions& run,
                    const ValueOptions& values, const Bundle* bundle, Draw draw) {
  FedModel model{Model(std::move(file), options, bundle)};
  model.analyse(run.pulse);
  run.arithmetic().check(model.graph);
  model.values = gather_inputs(model, values, bundle, draw);
  narrow_to_values(model, model.values, run);
  return model;
}

Execution::Execution(const RunOptions& options)
    : session_(std::make_shared<ContextSession>(options, options.thread_count())) {}

Execution::Execution(Graph graph, const RunOptions& options) : Execution(options) {
  if (options.pulse) {
    graph_ = std::move(graph);
  } else {
    runnable_ = Runnable::of(std::move(graph), options);
    context_ = Context(*runnable_, session_);
  }
}

Execution Execution::for_another_caller() const {
  Execution other(session_->options);
  other.graph_ = graph_;
  other.runnable_ = runnable_;
  if (runnable_) other.context_ = Context(*runnable_, other.session_);
  return other;
}

Session& Execution::session() { return *session_; }

StreamContext& Execution::stream_for(const Tensors& inputs) {
  const RunOptions& options = session_->options;
  Bindings sizes = sizes_given_by(graph_, *options.pulse, inputs);
  if (!stream_ || sizes != sizes_) stream_ = StreamContext(Streamable::of(graph_, options, sizes), session_);
  sizes_ = std::move(sizes);
  return *stream_;
}

const PulsedGraph& Execution::pulsed_for(const Tensors& inputs) { return stream_for(inputs).stream().pulsed(); }

std::function<void()> Execution::repeater(const std::vector<Tensors>& runs) {
  const auto cycle = [](std::vector<Tensors> all, auto use) {
    return [all = std::move(all), use, next = size_t{0}]() mutable {
      use(all[next]);
      if (++next == all.size()) next = 0;
    };
  };
  if (!context_) {
    Stream& stream = stream_for(runs[0]).stream();
    return cycle(cut_into_pulses(stream.pulsed(), runs[0]), [&stream](const Tensors& pulse) { stream.push(pulse); });
  }
  State& state = context_->runner().state_for(runs[0]);
  if (runs.size() > 1) return cycle(runs, [this](const Tensors& inputs) { context_->run(inputs); });
  // Inputs are bound once, as other runtimes are timed.
  return [&state, inputs = runs[0], is_bound = false]() mutable {
    std::exchange(is_bound, true) ? state.run() : state.run(inputs);
  };
}

Tensors Execution::run(const Tensors& inputs) {
  if (!context_) return stream_for(inputs).finish(inputs);
  const OptionScope scope = session_->options.in_force();
  Tensors outputs;
  for (const Tensor& output : context_->run(inputs)) outputs.push_back(output.owned());
  return outputs;
}

}  // namespace tract
