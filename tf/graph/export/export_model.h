#pragma once

#include "core/model/model.h"

namespace tract::tf {

/// Writes `graph`, which the passes made from the analysed model, as a frozen GraphDef. The model may be of any format.
/// The same input gives the same bytes.
ExportedModel export_model(const Model& model, Graph graph, Encoding encoding = Encoding::Binary);

}  // namespace tract::tf
