#include "core/check/agreement.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace tract {

Agreement Agreement::of(const Tensor& got, const Tensor& want, int64_t k) {
  if (!is_float(got.type()) || !is_real(want.type()) || got.rank() == 0 || got.dim(-1) < 2) return {};
  const int64_t classes = got.dim(-1);
  Agreement agreement{.rows = got.size() / classes};
  if (got.shape() != want.shape()) return agreement;
  const Tensor ours = got.cast(Type::F64), theirs = want.cast(Type::F64);
  for (int64_t row = 0; row < agreement.rows; ++row) {
    const double* scores = ours.values<double>().data() + row * classes;
    const double* expected = theirs.values<double>().data() + row * classes;
    const int64_t best = std::max_element(expected, expected + classes) - expected;
    if (std::isnan(scores[best])) continue;
    // A tie goes to the lower class, so that equal scores do not agree with everything.
    int64_t ahead = 0;
    for (int64_t i = 0; i < classes; ++i) ahead += i < best ? scores[i] >= scores[best] : scores[i] > scores[best];
    agreement.top_1 += ahead == 0;
    agreement.top_k += ahead < k;
  }
  return agreement;
}

std::string Agreement::broken_gate(const LossGates& gates) const {
  if (!gates.min_agreement_percent || rows == 0 || top_k_percent() >= *gates.min_agreement_percent) return {};
  return fmt::format("top-{} agreement is {:.4g}% ({} of {}), below {}%", gates.top_k, top_k_percent(), top_k, rows,
                     *gates.min_agreement_percent);
}

Agreement& Agreement::operator+=(const Agreement& other) {
  rows += other.rows;
  top_1 += other.top_1;
  top_k += other.top_k;
  return *this;
}

}  // namespace tract
