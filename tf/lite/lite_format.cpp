#include "tf/lite/lite_format.h"

#include "tf/lite/lite_file.h"
#include "tf/lite/live/litert_reference.h"
#include "tf/lite/ops/registry.h"

namespace tract::lite {
namespace {

class LiteFormat : public Format {
 public:
  std::string_view name() const override { return "TFLite"; }
  bool recognises(std::string_view bytes) const override { return is_tflite(bytes); }

  std::shared_ptr<ModelFile> open(FileBytes bytes, const std::string& path, const ReadOptions& options) const override {
    if (options.tags) fail<UsageError>("--tags is for a SavedModel, and '{}' is not one", path);
    if (options.checkpoint) fail<UsageError>("--checkpoint has no effect, as '{}' holds its own weights", path);
    try {
      return std::make_shared<LiteFile>(std::move(bytes), options);
    } catch (const Error& error) {
      fail_with_hint(fmt::format("cannot load '{}': {}", path, error.what()), error.hint);
    }
  }

  std::vector<SupportedOp> ops() const override { return registry().supported(); }

  std::shared_ptr<Reference> live_reference(const Model& model, const std::string& python) const override {
    return litert_reference(model, python);
  }
};

}  // namespace

const Format& lite_format() {
  static const LiteFormat format;
  return format;
}

}  // namespace tract::lite
