#include "core/model/stream_identity.h"

namespace tract {

StreamIdentity::StreamIdentity(const Model& model, const PulsedGraph& pulsed) : files_{model.file->bytes} {
  const ModelFile& file = *model.file;
  try {
    if (const std::vector<std::string> weights = file.weight_files(); !weights.empty())
      files_.push_back(read_file(weights[0]));
  } catch (const std::exception&) {
    failure_ = std::current_exception();
  }
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    settings_.push_back(file.nodes().name_of(model.feeds[i].id));
    settings_.push_back(pulsed.inputs[i] ? std::to_string(pulsed.inputs[i]->axis) : "");
  }
  for (const NamedOutlet& output : pulsed.graph.outputs())
    settings_.push_back(file.nodes().name_of(*file.find(output.name)));
  for (const auto& [name, value] : model.options.fixes) settings_.push_back(name + "=" + value);
}

Fingerprint StreamIdentity::fingerprint() const {
  if (failure_) std::rethrow_exception(failure_);
  Fingerprint fingerprint;
  for (const FileBytes& file : files_) fingerprint.add(file.bytes);
  for (const std::string& setting : settings_) fingerprint.add(setting);
  return fingerprint;
}

}  // namespace tract
