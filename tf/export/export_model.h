#pragma once

#include "tf/export/encode.h"
#include "tf/load.h"

namespace tract::tf {

struct ExportedModel {
  /// A frozen GraphDef.
  std::string bytes;
  /// The names of the model's inputs and outputs in it. They are the old ones, unless TensorFlow refuses one as a
  /// name, or an input and a different output share it.
  std::vector<std::string> inputs, outputs;
};

/// Writes `graph`, which is what the passes made of the analysed model's own. The same input gives the same bytes.
ExportedModel export_model(const Model& model, Graph graph, Encoding encoding = Encoding::Binary);

}  // namespace tract::tf
