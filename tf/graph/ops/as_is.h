#pragma once

#include "tf/graph/importer.h"

// For nodes that are one op with the same inputs and outputs.
namespace tract::tf {

/// Keeps the rows of the tables of ops short.
using A = const Attrs&;

Importer as_is(OpPtr (*make)(const Attrs& attrs));
Importer as_is(OpPtr (*make)());

/// An attribute that names the type of indices, so must name an integer type.
Type index_type(const Attrs& attrs, Attrs::Name name, Type fallback);

}  // namespace tract::tf
