#include "core/pulse/pulse.h"

#include "core/base/checked.h"
#include "core/control/submodel.h"
#include "core/ops/array/repeat.h"
#include "core/ops/math/reduce.h"
#include "core/passes/pass.h"
#include "core/pulse/pulser.h"

#include <algorithm>

namespace tract {
namespace {

// submodel(x) = its graph's nodes, applied to x
std::optional<Patch> open_submodel(Match& match) {
  if (!match.node.as<ops::Submodel>() || match.node.op->bodies().empty()) return std::nullopt;
  Patch patch(match.graph);
  const Outlets results = patch.inline_graph(*match.node.op->bodies()[0], match.node.inputs);
  for (uint32_t port = 0; port < results.size(); ++port) patch.replace(match.output(port), results[port]);
  patch.remove(match.id);
  return patch;
}

// sum(zeros_like(x)) = zeros, which is how early Keras makes a loop's first state
std::optional<Patch> fold_sum_of_zeros(Match& match) {
  const auto* reduce = match.node.as<ops::Reduce>();
  if (!reduce || reduce->fn != ops::ReduceFn::Sum || !match.fact(match.output()).is_fixed()) return std::nullopt;
  const auto* fill = match.producer<ops::FillLike>(match.input(0));
  if (!fill || fill->ones) return std::nullopt;
  const Fact& sum = match.fact(match.output());
  Patch patch(match.graph);
  return match.replace(patch, patch.constant(Tensor::zeros(*sum.type, *sum.fixed_shape())));
}

PulsedGraph pulse_in_beats(const Graph& whole, const std::string& symbol, int64_t beat, int64_t beats) {
  PulsedGraph pulsed{.symbol = symbol, .beats = beats};
  pulsing::Pulser(whole, pulsed, beat).run();
  return pulsed;
}

int64_t divide_up(int64_t a, int64_t b) { return -floor_div(-a, b); }

}  // namespace

const Signal& PulsedGraph::lead() const {
  return **std::ranges::find_if(inputs, [](const auto& input) { return input.has_value(); });
}

int64_t PulsedGraph::latency() const {
  int64_t latest = 0;
  for (const Signal& output : outputs)
    latest = std::max(latest, divide_up(checked_mul(output.delay, lead().frames), output.frames));
  return latest;
}

size_t PulsedGraph::state_bytes() const {
  size_t bytes = 0;
  for (const NodeId id : graph.order()) {
    if (const auto* op = dynamic_cast<const ops::Stateful*>(graph.node(id).op.get()))
      bytes += op->state_bytes(graph.input_facts(id));
  }
  return bytes;
}

PulsedGraph pulse(Graph graph, const std::string& symbol, int64_t frames) {
  if (frames < 1 || frames > kMaxPulse) fail<UsageError>("a pulse has 1 to {} frames, not {}", kMaxPulse, frames);
  run_passes(
      graph,
      {{"pulse", {{"open_submodel", open_submodel}, {"fold_sum_of_zeros", fold_sum_of_zeros}, constant_folding()}}});
  for (int64_t beat = 1;;) {
    try {
      PulsedGraph least = pulse_in_beats(graph, symbol, beat, 1);
      const int64_t beats = divide_up(frames, least.lead().frames);
      return beats == 1 ? least : pulse_in_beats(graph, symbol, beat, beats);
    } catch (const pulsing::LongerBeat& longer) {
      beat *= longer.factor;
    }
  }
}

}  // namespace tract
