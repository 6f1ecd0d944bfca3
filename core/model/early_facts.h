#pragma once

#include "core/model/node_builder.h"

namespace tract {

/// What follows for these tensors from the nodes that have been imported so far. It is for the rare importer whose
/// nodes depend on a shape, and takes a pass over all that the tensors depend on. An input's unknown dims have symbols
/// that mean nothing outside one call.
Facts facts_so_far(const NodeBuilder& builder, const Outlets& wanted);

}  // namespace tract
