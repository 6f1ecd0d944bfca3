#pragma once

#include "core/model/model.h"

namespace tract::tf {

/// Writes `graph`, which is what the passes made of the analysed model's own. The same input gives the same bytes.
ExportedModel export_model(const Model& model, Graph graph, Encoding encoding = Encoding::Binary);

}  // namespace tract::tf
