#include "test/tf/lite/answers.h"

#include "core/tensor/npy.h"
#include "test/support/program.h"
#include "tract/format.h"
#include "tract/text.h"

namespace tract::test {

const std::vector<RecordedModel>& recorded_models() {
  static const std::vector<RecordedModel> all = [] {
    std::vector<RecordedModel> models;
    const Npz archive(source_path("test/data/tflite_answers.npz"));
    for (size_t i = 0; i < archive.keys().size(); ++i) {
      const std::vector<std::string> key = split(archive.keys()[i], '/');
      const Tensor value = archive.read(i);
      if (key[1] == "model")
        models.push_back({key[0], {reinterpret_cast<const char*>(value.data()), value.byte_size()}});
      if (key[1].starts_with("input")) models.back().inputs.push_back(value);
      if (key.back() == "output_0") models.back().outputs.emplace_back();
      if (key[1].starts_with("run")) models.back().outputs.back().push_back(value);
    }
    return models;
  }();
  return all;
}

std::shared_ptr<const ModelFile> open_bytes(std::string bytes, const ReadOptions& options) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return open_model_bytes({*owner, owner}, "m.tflite", options);
}

}  // namespace tract::test
