#pragma once

#include "core/tensor/closeness.h"

namespace tract {

/// How often the scores along the last axis pick the reference's class.
struct Agreement {
  /// No rows, unless the reference holds real numbers with two classes or more.
  static Agreement of(const Tensor& got, const Tensor& want, int64_t k);

  double top_1_percent() const { return 100.0 * double(top_1) / double(rows); }
  double top_k_percent() const { return 100.0 * double(top_k) / double(rows); }
  /// Why these rows, which are all that an output had, break the gate on agreement. Empty if they do not.
  std::string broken_gate(const LossGates& gates) const;

  Agreement& operator+=(const Agreement& other);

  /// All rows, those whose best class is the reference's, and those that have it among their best k.
  int64_t rows = 0, top_1 = 0, top_k = 0;
};

}  // namespace tract
