#pragma once

#include "core/facts/solver.h"

namespace tract::ops {

/// For sizes, axes and bounds. A u64 is no dim, so no rule could check its value.
inline void require_index_type(Solver& s, const Port& port, std::string_view description) {
  s.require(port.type, is_integer, description);
  const auto fits_a_dim = [](Type type) { return type != Type::U64; };
  s.require(port.type, fits_a_dim, "i32 or i64");
}

}  // namespace tract::ops
