#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "onnx/files/schema_fwd.h"

// Nodes are joined by the names of tensors, and a body reads those of the graphs around it by name too.
namespace tract::onnx {

using Names = std::vector<std::string_view>;

/// The outer tensors that a node's bodies read, each once.
Names captured_names(const pb::NodeProto& node);
/// Its inputs that are not left out, and then those.
Names names_read(const pb::NodeProto& node);

/// Each node after those whose outputs it reads, and otherwise as stored. A cycle is an Error.
std::vector<const pb::NodeProto*> running_order(std::span<const pb::NodeProto* const> nodes);

}  // namespace tract::onnx
