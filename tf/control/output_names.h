#pragma once

#include <optional>
#include <string_view>

#include "tf/schema_fwd.h"

// Inside a function, a tensor is "node:output:index", where `output` is a name from the op's definition. Files do not
// hold those definitions, so the names are listed for the ops that have several outputs.
namespace tract::tf {

bool has_named_outputs(std::string_view op);

/// The first port of that output. 0 for an op that is not listed, and nothing for a name that a listed op lacks.
std::optional<size_t> port_of_output(const pb::NodeDef& node, std::string_view output);

}  // namespace tract::tf
