#pragma once

#include "tf/graph/control/region.h"

// TensorFlow's Inplace ops write into their input's memory, and tract's give a new tensor. These checks refuse the
// graphs that could tell the two apart.
namespace tract::tf {

bool writes_in_place(const FileNode& node);

/// Fails if the node is such an op, and its input may be read afterwards.
void check_overwrite(const Subgraph& subgraph, uint32_t node);
/// Fails if such an op changes a tensor that is fetched.
void check_fetches_are_intact(const Subgraph& subgraph, const std::vector<Fetch>& fetches);

}  // namespace tract::tf
