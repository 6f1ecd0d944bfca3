#pragma once

#include "core/ops/layers.h"
#include "core/ops/nn/window.h"
#include "tf/graph/importer.h"

// Reads `data_format`, and the attributes that have one entry per axis in that layout.
namespace tract::tf {

/// By the attribute `data_format`.
bool is_channels_first(const Import& node);

// Between the node's layout and channels last.
Outlet from_data_format(Import& node, Outlet x, size_t spatial_rank);
Outlet to_data_format(Import& node, Outlet x, size_t spatial_rank);

/// The spatial entries of a list with one per axis, whose batch and channel entries must be 1.
Ints spatial_entries(const Import& node, std::string_view name, const Ints& entries, size_t spatial_rank);
/// Of the attribute of that name.
Ints spatial_entries(const Import& node, std::string_view name, size_t spatial_rank);

/// From the attributes `padding`, `explicit_paddings` and `dilations`, and strides with one entry per axis.
ops::Window read_window(const Import& node, const Ints& strides, size_t spatial_rank);
/// With the attribute `strides`.
ops::Window read_window(const Import& node, size_t spatial_rank);

}  // namespace tract::tf
