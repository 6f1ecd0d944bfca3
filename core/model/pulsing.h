#pragma once

#include "core/model/options.h"
#include "core/pulse/stream.h"

namespace tract {

/// Takes an analysed graph through the stage `pulse`, on its way to `stage`. `sizes` binds the other symbols.
PulsedGraph pulse_model(Graph graph, const PulseOption& option, Stage stage, Bindings sizes);

std::shared_ptr<const StreamPlan> plan_stream(Graph graph, const PulseOption& option, Stage stage, Bindings sizes,
                                              const Arithmetic& arithmetic);

/// Sizes for the symbols that do not stream, where there are no values to tell them. As for a draw, a leading one is
/// 1, with a note.
Bindings default_sizes(const Graph& graph, const PulseOption& option);

/// For a graph that is to be shown. `shown` becomes the pulsed graph at `stage`.
PulsedGraph pulse_to_show(const Model& model, const PulseOption& option, Stage stage, const Arithmetic& arithmetic,
                          Graph& shown);

/// For a command in which the stream has no length.
void refuse_set_length(const Model& model, const PulseOption& option);

/// The sizes that these inputs give the symbols that do not stream.
Bindings sizes_given_by(const Graph& graph, const PulseOption& option, const Tensors& inputs);

/// Pushes the whole of the inputs, and flushes the stream. The outputs may be kept.
Tensors stream_through(Stream& stream, const Tensors& inputs);

/// The first pulses of these inputs, each as a push takes it.
std::vector<Tensors> cut_into_pulses(const PulsedGraph& pulsed, const Tensors& inputs);

}  // namespace tract
