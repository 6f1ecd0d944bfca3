#pragma once

#include <optional>
#include <string_view>

namespace tract::kernels {

/// The arithmetic of products with constant weights. See docs/precision.md.
enum class Precision { F32, Int16, Int8 };

std::optional<Precision> parse_precision(std::string_view name);
std::string_view precision_name(Precision precision);

/// `wanted`, or f32 if the current instruction set is no faster in it.
Precision usable_precision(Precision wanted);

}  // namespace tract::kernels
