#pragma once

#include "core/ops/nn/window.h"
#include "tf/graph/importer.h"

// Core ops keep their channels last. These bring TensorFlow's other layout to and from that.
namespace tract::tf {

/// By the attribute `data_format`.
bool is_channels_first(const Import& node);

// Each leaves `x` alone if the node has its channels last already.
Outlet to_channels_last(Import& node, Outlet x, size_t spatial_rank);
Outlet from_channels_last(Import& node, Outlet x, size_t spatial_rank);

/// `vector` in a shape that broadcasts along the second axis of `x`.
Outlet along_second_axis(Import& node, Outlet vector, Outlet x);

/// The spatial entries of a list with one per axis, whose batch and channel entries must be 1.
Ints spatial_entries(const Import& node, std::string_view name, const Ints& entries, size_t spatial_rank);
/// Of the attribute of that name.
Ints spatial_entries(const Import& node, std::string_view name, size_t spatial_rank);

/// From the attributes `padding`, `explicit_paddings` and `dilations`, and strides with one entry per axis.
ops::Window read_window(const Import& node, const Ints& strides, size_t spatial_rank);
/// With the attribute `strides`.
ops::Window read_window(const Import& node, size_t spatial_rank);

}  // namespace tract::tf
