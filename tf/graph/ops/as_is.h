#pragma once

#include "tf/graph/importer.h"

// For nodes that are one op with the same inputs and outputs.
namespace tract::tf {

Importer as_is(OpPtr (*make)(const Attrs& attrs));
Importer as_is(OpPtr (*make)());

/// An attribute that names the type of indices, so must name an integer type.
Type index_type(const Attrs& attrs, Attrs::Name name, Type fallback);

}  // namespace tract::tf
