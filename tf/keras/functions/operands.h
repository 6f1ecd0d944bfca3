#pragma once

#include "tf/keras/layers/parts.h"

// The arguments of functions on tensors: tensors, numbers, and lists of either.
namespace tract::keras {

/// Constants take `type` if one is given, and are otherwise i32, f32 or bool.
Outlet operand(LayerCall& call, const Config& argument, std::optional<Type> type = {});
/// In one type. Numbers follow the tensors, and Keras 3 promotes tensors of different types.
Outlets operands(LayerCall& call, const std::vector<Config>& arguments);
/// The positional arguments as operands, but for the last `spared`.
Outlets all_arguments(LayerCall& call, size_t spared = 0);
/// A function's first argument.
Outlet subject(LayerCall& call);
/// Unknown is taken as f32, which the analysis will check.
Type type_of(const LayerCall& call, Outlet x);
/// Integers and booleans as f32.
Outlet as_floats(LayerCall& call, Outlet x);

bool is_ellipsis(const Config& entry);
/// With "start", "stop" and "step". Null unless the entry is a slice.
Config slice_bounds(const Config& entry);
/// `key` is a Python subscript: numbers, slices, None and the ellipsis.
Outlet subscript(LayerCall& call, Outlet x, const Config& key);

}  // namespace tract::keras
