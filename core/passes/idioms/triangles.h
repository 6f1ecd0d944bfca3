#pragma once

#include "core/passes/declutter/value.h"

namespace tract::idioms {

/// For a causal mask [..., queries, keys], however it is computed: a vector of its two values, which are that of the
/// keys that a query sees and that of the later ones. No value if it is anything else.
Tensor triangle_values(declutter::Value mask, const Dim& queries, const Dim& keys);

}  // namespace tract::idioms
