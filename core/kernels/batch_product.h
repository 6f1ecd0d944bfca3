#pragma once

#include <cstddef>
#include <vector>

#include "core/kernels/matmul.h"
#include "core/kernels/threads.h"

namespace tract::kernels {

/// Dense matrix products whose right-hand sides are known only when they run.
class BatchProduct {
 public:
  /// Which matrices of the two operands make one result.
  struct Pair {
    size_t a;
    size_t b;
  };

  /// Each result is `rows` by `columns`, and neither is 0.
  BatchProduct(std::vector<Pair> pairs, size_t rows, size_t depth, size_t columns, bool transpose_a, bool transpose_b);

  size_t scratch_floats(size_t workers) const { return workers * (packing_floats_ + transposing_floats_); }
  void run(const float* a, const float* b, float* c, float* scratch, Threads& threads) const;

 private:
  void run_part(const float* a, const float* b, float* c, Interval rows, Interval panels, float* scratch) const;

  std::vector<Pair> pairs_;
  size_t rows_;
  bool transpose_a_;
  bool transpose_b_;
  PanelLayout layout_;
  size_t block_rows_;
  size_t panels_per_packing_;
  size_t packing_floats_;
  size_t transposing_floats_;
};

}  // namespace tract::kernels
