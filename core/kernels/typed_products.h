#pragma once

// Sums of products in F64, I32 and I64, for the few models that need them. Integers wrap.

#include <span>

#include "core/kernels/element_loops.h"

namespace tract::kernels {

constexpr bool has_typed_products(Storage storage) { return storage >= Storage::I32; }

/// c = a b. All three are dense, and no size is 0.
struct TypedProduct {
  Storage storage;
  size_t rows;
  size_t depth;
  size_t columns;
  bool transpose_a = false;
  bool transpose_b = false;

  size_t scratch_bytes() const;
  void run(const void* a, const void* b, void* c, void* scratch) const;
};

/// One pixel of a depthwise convolution: y[c] is the sum over the taps of pixels[tap][c] * filter[tap][c].
void typed_depthwise(Storage storage, std::span<const std::byte* const> pixels, const void* filter, size_t channels,
                     void* y);

}  // namespace tract::kernels
