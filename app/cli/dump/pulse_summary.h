#pragma once

#include "app/cli/command.h"
#include "app/cli/render/listing_text.h"
#include "app/cli/render/summary.h"
#include "tract/stream.h"

namespace tract::app {

/// The delay of each node's result. For a listing of `pulsed.graph`; `pulsed` must outlive it.
View::Column delay_column(const PulsedGraph& pulsed);

/// The pulse, the latency, the state's size, and the delay of each output.
Section pulse_section(const PulsedGraph& pulsed);

/// The same, and the delay of each edge.
Json pulse_json(const PulsedGraph& pulsed);

}  // namespace tract::app
