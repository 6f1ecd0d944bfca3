#pragma once

#include "core/passes/pass.h"

namespace tract {

/// Replaces an Einsum by sums and one matrix product, with the cheapest transposes around it.
Rewrite einsum_lowering();

}  // namespace tract
