#pragma once

#include "core/model/tensor_metadata.h"
#include "test/support/fuzz.h"
#include "tract/format.h"
#include "tract/tract.h"

namespace tract::test {

/// Opens a file that may be damaged, reads all that `dump` would, and runs it on zeros. False if it is refused.
inline bool exercise(const std::string& bytes) {
  bool has_run = false;
  tolerate([&] {
    const auto file = open_model_bytes({bytes}, "m.tflite");
    for (uint32_t node = 0; node < file->nodes().size(); ++node) file->attributes(file->nodes()[node]);
    for (const NamedId& output : file->signature_outputs) file->metadata(output.id);
    const Model model(file);
    Tensors zeros;
    for (const TensorInfo& input : model.inputs()) {
      if (!input.fact.is_fixed() || input.fact.type == Type::Variant) return;
      zeros.push_back(Tensor::zeros(*input.fact.type, *input.fact.fixed_shape()));
    }
    model.optimise().start().run(zeros);
    has_run = true;
  });
  return has_run;
}

}  // namespace tract::test
