#include "tf/lite/live/litert_reference.h"

#include "core/check/python_peer.h"
#include "tf/lite/lite_file.h"

namespace tract {

extern const char* const kLiteRtScript;

std::shared_ptr<Reference> lite::litert_reference(const Model& model, const std::string& python) {
  const Subgraph& subgraph = static_cast<const LiteFile&>(*model.file).nodes();
  std::vector<std::string> settings = {std::to_string(subgraph.index)};
  settings.insert(settings.end(), subgraph.tensor_names().begin(), subgraph.tensor_names().end());
  return python_reference(model, {"LiteRT", "ai-edge-litert", kLiteRtScript}, python, settings);
}

}  // namespace tract
