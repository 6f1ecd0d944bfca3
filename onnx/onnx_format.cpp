#include "onnx/onnx_format.h"

#include <filesystem>

#include "core/check/python_peer.h"
#include "core/model/model.h"
#include "onnx/files/onnx_file.h"
#include "onnx/import/registry.h"

namespace tract {
extern const char* const kOnnxRuntimeScript;
}

namespace tract::onnx {
namespace {

class OnnxFormat : public Format {
 public:
  std::string_view name() const override { return "ONNX"; }
  bool recognises(std::string_view bytes) const override { return looks_like_onnx(bytes); }

  std::shared_ptr<ModelFile> open(FileBytes bytes, const std::string& path, const ReadOptions& options) const override {
    if (options.tags || options.checkpoint) {
      fail<UsageError>("{} is for TensorFlow's formats, and '{}' is an ONNX model",
                       options.tags ? "--tags" : "--checkpoint", path);
    }
    try {
      return std::make_shared<OnnxFile>(std::move(bytes), path);
    } catch (const Error& error) {
      fail_with_hint(fmt::format("cannot load '{}': {}", path, error.what()), error.hint);
    }
  }

  std::vector<SupportedOp> ops() const override { return Registry::all().listed(); }

  std::shared_ptr<Reference> live_reference(const Model& model, const std::string& python) const override {
    const std::string folder = std::filesystem::absolute(model.file->path).parent_path();
    return python_reference(model, {"ONNX Runtime", "onnxruntime onnx", kOnnxRuntimeScript}, python, {folder});
  }
};

}  // namespace

const Format& onnx_format() {
  static const OnnxFormat format;
  return format;
}

}  // namespace tract::onnx
