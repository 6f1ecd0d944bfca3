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
    const auto file = open_model_bytes({bytes}, fuzz_folder().path("model"));
    for (uint32_t node = 0; node < file->nodes().size(); ++node) file->attributes(file->nodes()[node]);
    for (const NamedId& output : file->signature_outputs) file->metadata(output.id);
    const Model model(file);
    Tensors zeros;
    for (const auto& [name, fact] : model.inputs()) {
      if (!fact.type || !fact.shape || fact.type == Type::Variant) return;
      Shape shape;
      for (const Dim& dim : *fact.shape) shape.push_back(dim.integer().value_or(2));
      zeros.push_back(Tensor::zeros(*fact.type, shape));
    }
    model.optimise().start().run(zeros);
    has_run = true;
  });
  return has_run;
}

}  // namespace tract::test
