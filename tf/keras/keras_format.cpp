#include "tf/keras/keras_format.h"

#include "tf/keras/files/stored_model.h"
#include "tf/keras/keras_file.h"
#include "tf/keras/layers/registry.h"
#include "tf/keras/live/keras_reference.h"

namespace tract::keras {
namespace {

class KerasFormat : public Format {
 public:
  std::string_view name() const override { return "Keras"; }
  bool recognises(std::string_view bytes) const override { return is_keras_file(bytes); }

  std::shared_ptr<ModelFile> open(FileBytes bytes, const std::string& path, const ReadOptions& options) const override {
    if (options.tags || options.checkpoint)
      fail<UsageError>("--tags and --checkpoint are for TensorFlow's files, and '{}' is a Keras model", path);
    try {
      return std::make_shared<KerasFile>(read_stored_model(bytes));
    } catch (const Error& error) {
      fail_with_hint(fmt::format("cannot load '{}': {}", path, error.what()), error.hint);
    }
  }

  std::vector<SupportedOp> ops() const override { return registry().listed(); }

  std::shared_ptr<Reference> live_reference(const Model& model, const std::string& python) const override {
    return keras_reference(model, python);
  }
};

}  // namespace

const Format& keras_format() {
  static const KerasFormat format;
  return format;
}

}  // namespace tract::keras
