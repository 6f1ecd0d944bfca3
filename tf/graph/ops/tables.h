#pragma once

#include "tf/graph/importer.h"

namespace tract::tf {

/// The table that this node makes, filled from the arrays of a checkpoint. Without those it is empty.
Tensor table_made_by(const Import& maker, const Tensor& keys = {}, const Tensor& values = {});

}  // namespace tract::tf
