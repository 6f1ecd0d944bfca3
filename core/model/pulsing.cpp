#include "core/model/pulsing.h"

#include <algorithm>

#include "core/base/log.h"
#include "core/base/printable.h"
#include "core/model/model.h"
#include "core/model/stages.h"

namespace tract {

PulsedGraph pulse_model(Graph graph, const PulseOption& option, Stage stage, Bindings sizes) {
  sizes.erase(option.symbol);
  if (!sizes.empty()) {
    bind_symbols(graph, sizes);
    analyse(graph);
  }
  prepare_to_run(graph, stage);
  try {
    return pulse(std::move(graph), option.symbol, option.frames);
  } catch (Unstreamable& error) {
    error.hint = error.cut.empty() ? "choose outputs that do not need it, with --output-node"
                                   : "the model streams as far as --output-node " + shell_word(error.cut);
    throw;
  }
}

std::shared_ptr<const StreamPlan> plan_stream(Graph graph, const PulseOption& option, Stage stage, Bindings sizes,
                                              const Arithmetic& arithmetic) {
  PlanOptions options{.plain = stage < Stage::Optimize};
  if (!options.plain) options.codegen = full_pipeline(arithmetic).codegen;
  return std::make_shared<const StreamPlan>(pulse_model(std::move(graph), option, stage, std::move(sizes)), options);
}

Bindings default_sizes(const Graph& graph, const PulseOption& option) {
  Bindings sizes;
  for (const NamedOutlet& input : graph.inputs()) {
    for (const std::string& symbol : graph.fact(input.outlet).dim(0).symbols()) {
      if (symbol != option.symbol && sizes.emplace(symbol, 1).second) log_note(symbol + " is taken as 1");
    }
  }
  return sizes;
}

PulsedGraph pulse_to_show(const Model& model, const PulseOption& option, Stage stage, const Arithmetic& arithmetic,
                          Graph& shown) {
  refuse_set_length(model, option);
  PulsedGraph pulsed = pulse_model(model.graph, option, stage, default_sizes(model.graph, option));
  shown = pulsed.graph;
  for (const Pass& pass : stage == Stage::Optimize ? full_pipeline(arithmetic).codegen : std::vector<Pass>())
    run_passes(shown, {pass});
  return pulsed;
}

void refuse_set_length(const Model& model, const PulseOption& option) {
  if (model.options.bindings.contains(option.symbol))
    fail<UsageError>("--set {} has no effect here, as the stream has no set length", option.symbol);
}

Bindings sizes_given_by(const Graph& graph, const PulseOption& option, const Tensors& inputs) {
  Facts facts;
  for (const Tensor& input : inputs) facts.push_back(Fact::like(input));
  Bindings sizes = match_inputs(graph, facts);
  sizes.erase(option.symbol);
  return sizes;
}

Tensors stream_through(Stream& stream, const Tensors& inputs) {
  std::vector<FrameQueue> queues;
  for (const Tensor& ready : stream.push(inputs))
    queues.emplace_back(Fact::like(ready), stream.pulsed().outputs[queues.size()].axis).push(ready);
  const Tensors& rest = stream.flush();
  Tensors outputs;
  for (size_t i = 0; i < queues.size(); ++i) {
    queues[i].push(rest[i]);
    outputs.push_back(queues[i].copy());
  }
  return outputs;
}

std::vector<Tensors> cut_into_pulses(const PulsedGraph& pulsed, const Tensors& inputs) {
  constexpr int64_t kMaxPulses = 64;
  std::vector<Tensors> pulses;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Signal>& signal = pulsed.inputs[i];
    if (!signal) continue;
    if (pulses.empty())
      pulses.assign(std::clamp<int64_t>(inputs[i].dim(signal->axis) / signal->frames, 1, kMaxPulses), inputs);
    const Fact& fact = pulsed.graph.fact(pulsed.graph.inputs()[i].outlet);
    FrameQueue queue(fact, signal->axis);
    queue.push(inputs[i]);
    for (Tensors& pulse : pulses) queue.pop(pulse[i] = Tensor(*fact.type, *fact.fixed_shape()));
  }
  return pulses;
}

}  // namespace tract
