#include "app/cli/dump/pulse_summary.h"

#include "app/cli/render/json.h"
#include "tract/text.h"

namespace tract::app {
namespace {

Json signal_json(const std::string& name, const Signal& signal) {
  Json object = Json::object();
  object["name"] = name;
  object["axis"] = signal.axis;
  object["pulse"] = signal.frames;
  object["delay"] = signal.delay;
  object["length"] = signal.length.to_string();
  return object;
}

}  // namespace

View::Column delay_column(const PulsedGraph& pulsed) {
  return {"delay", [&pulsed](const Listing& listing, const Listing::Row& row) {
            if (listing.owner || row.outputs.empty()) return std::string();
            const auto signal = pulsed.signals.find(row.outputs[0]);
            return signal == pulsed.signals.end() ? "" : std::to_string(signal->second.delay);
          }};
}

Section pulse_section(const PulsedGraph& pulsed) {
  const int64_t frames = pulsed.lead().frames, beat = frames / pulsed.beats;
  std::vector<std::string> lines = {
      fmt::format("of {} along {}{}; latency {}; state {} bytes", counted(frames, "frame"), printable(pulsed.symbol),
                  beat > 1 ? fmt::format(" (a multiple of {}, for the strides)", beat) : "",
                  counted(pulsed.latency(), "frame"), pulsed.state_bytes())};
  for (size_t i = 0; i < pulsed.outputs.size(); ++i) {
    const Signal& output = pulsed.outputs[i];
    lines.push_back(fmt::format("{}: {} a pulse on axis {}, delay {}, length {}",
                                printable(pulsed.graph.outputs()[i].name), counted(output.frames, "frame"), output.axis,
                                output.delay, printable(output.length.to_string())));
  }
  return {"Pulses", lines};
}

Json pulse_json(const PulsedGraph& pulsed) {
  Json object = Json::object();
  object["symbol"] = pulsed.symbol;
  object["frames"] = pulsed.lead().frames;
  object["latency"] = pulsed.latency();
  object["state_bytes"] = pulsed.state_bytes();
  for (size_t i = 0; i < pulsed.outputs.size(); ++i)
    object["outputs"].push_back(signal_json(pulsed.graph.outputs()[i].name, pulsed.outputs[i]));
  for (const auto& [outlet, signal] : pulsed.signals)
    object["edges"].push_back(signal_json(tensor_name(pulsed.graph.node(outlet).name, outlet.port), signal));
  return object;
}

}  // namespace tract::app
