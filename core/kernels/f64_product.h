#pragma once

#include <cstddef>

namespace tract::kernels {

/// c = a b in f64, for the few models that are wholly in it. `c` is dense, and no size is 0.
struct F64Product {
  size_t rows;
  size_t depth;
  size_t columns;
  bool transpose_a;
  bool transpose_b;

  size_t scratch_bytes() const;
  void run(const double* a, const double* b, double* c, double* scratch) const;
};

}  // namespace tract::kernels
