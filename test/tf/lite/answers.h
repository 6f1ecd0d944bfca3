#pragma once

#include "tract/tract.h"

namespace tract::test {

/// A small model, with what scripts/tflite_answers/record_litert.py took from LiteRT's reference kernels.
struct RecordedModel {
  std::string name, bytes;
  Tensors inputs;
  /// Of successive runs on those inputs.
  std::vector<Tensors> outputs;
};

const std::vector<RecordedModel>& recorded_models();

std::shared_ptr<const ModelFile> open_bytes(std::string bytes, const ReadOptions& options = {});

}  // namespace tract::test
