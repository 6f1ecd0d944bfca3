#pragma once

// Attention's loops for a band of queries. Each vector lane holds one query, so a softmax needs no sum across lanes.

#include <array>
#include <cstddef>

#include "core/kernels/matmul.h"

namespace tract::kernels {

/// The loops write whole tiles, so the rows of the scores and of the results must be padded to a multiple of this.
inline constexpr size_t kBandTileRows = 8;

/// How many queries a band can hold on the current instruction set.
size_t widest_band();

/// An online softmax: each block of keys is weighed against the greatest score so far, and what earlier blocks have
/// added is scaled down when that rises. All its matrices have rows of `width` floats, a whole number of vectors.
struct Band {
  using PerQuery = std::array<float, 64>;

  Band(size_t width, const float* queries, float* scores, float* results);

  /// scores = keys queries. Meanwhile it fetches the `values` of those keys.
  void score(const Matrix& keys, const Matrix& values);
  /// Turns the scores of that many keys into weights.
  void exponentiate(size_t keys);
  /// results = results * rescales + valuesᵀ scores
  void add_values(const Matrix& values);
  void divide_by_sums(size_t value_depth);

  size_t width;
  const float* queries;  ///< [depth, width], scaled
  float* scores;         ///< [keys of a block, width]
  float* results;        ///< [value depth, width]
  bool has_results = false;
  alignas(kCacheLine) PerQuery tops;
  PerQuery sums = {};
  PerQuery rescales = {};
  /// After the division: NaN where some result of the query is not finite.
  PerQuery troubles = {};
};

}  // namespace tract::kernels
