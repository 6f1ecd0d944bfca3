#include "core/kernels/precision.h"

#include <algorithm>
#include <array>

#include "core/kernels/dot_product.h"

namespace tract::kernels {
namespace {

constexpr std::array<std::string_view, 3> kPrecisionNames = {"f32", "int16", "int8"};

}  // namespace

std::optional<Precision> parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(kPrecisionNames, name);
  if (found == kPrecisionNames.end()) return std::nullopt;
  return static_cast<Precision>(found - kPrecisionNames.begin());
}

std::string_view precision_name(Precision precision) { return kPrecisionNames[static_cast<size_t>(precision)]; }

Precision usable_precision(Precision wanted) {
  // NEON multiplies as many 16-bit pairs in an instruction as it does floats.
  const Isa isa = dot_product_isa();
  return isa != Isa::Neon || (wanted == Precision::Int8 && has_byte_dot(isa)) ? wanted : Precision::F32;
}

}  // namespace tract::kernels
