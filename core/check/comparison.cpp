#include "core/check/comparison.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace tract {

namespace {

std::vector<std::string> find_broken_gates(const Comparison& comparison, const LossGates& gates) {
  const Similarity& similarity = comparison.similarity;
  if (similarity.non_finite_off > 0)
    return {fmt::format("only one side has a NaN or an infinity in {}", counted(similarity.non_finite_off, "element"))};
  std::vector<std::string> broken;
  if (gates.min_cosine && !(similarity.cosine() >= *gates.min_cosine))
    broken.push_back(fmt::format("the cosine is {:.7g}, below {}", similarity.cosine(), *gates.min_cosine));
  if (gates.min_sqnr && !(similarity.sqnr() >= *gates.min_sqnr))
    broken.push_back(fmt::format("the SQNR is {:.4g} dB, below {}", similarity.sqnr(), *gates.min_sqnr));
  if (gates.max_outliers_percent && comparison.outliers_percent() > *gates.max_outliers_percent) {
    broken.push_back(fmt::format("{:.4g}% of the elements are past the tolerance (atol {:.3g}, rtol {:.3g}), over {}%",
                                 comparison.outliers_percent(), comparison.closeness.atol, comparison.closeness.rtol,
                                 *gates.max_outliers_percent));
  }
  return broken;
}

}  // namespace

Comparison::Comparison(const Tensor& got, const Tensor& want, const Tolerance& tolerance)
    : closeness(compare_tensors(got, want, tolerance)) {
  if (closeness.elements_off > 0) point_at(closeness.worst, got, want);
  if (!closeness.mismatch.empty()) return;
  if (is_real(got.type()) && is_real(want.type())) similarity = Similarity::of(got, want);
  // Class numbers, flags and strings have no cosine, so only a share of outliers lets them differ.
  const LossGates& gates = tolerance.gates;
  if (!gates.any() || (!is_float(got.type()) && !gates.max_outliers_percent)) return;
  broken_gates = find_broken_gates(*this, is_float(got.type()) ? gates : LossGates{{}, {}, gates.max_outliers_percent});
  is_gated = gates.max_outliers_percent || (!tolerance.atol && !tolerance.rtol);
}

double Comparison::outliers_percent() const {
  return closeness.elements == 0 ? 0 : 100.0 * double(elements_off()) / double(closeness.elements);
}

bool Comparison::holds() const {
  return closeness.mismatch.empty() && broken_gates.empty() && (is_gated || elements_off() == 0) && !is_drowned;
}

void Comparison::point_at(int64_t position, const Tensor& got, const Tensor& want) {
  worst = strides_of(want.shape());
  for (int axis = 0; axis < want.rank(); ++axis) worst[axis] = position / worst[axis] % want.dim(axis);
  got_text = element_text(got, position);
  want_text = element_text(want, position);
}

std::string Comparison::describe() const {
  const Closeness& c = closeness;
  if (!c.mismatch.empty()) return c.mismatch;
  if (is_drowned) {
    return fmt::format(
        "many elements are far off, by up to {:.3g}; rounding alone moves them by up to {:.3g} on these inputs, so a "
        "fault would not show",
        c.max_absolute_error, noise);
  }
  if (!broken_gates.empty()) return join(broken_gates, "; ");
  const std::string counts =
      fmt::format("{} of {} elements ({:.3g}%) are off; the worst, at {}, is {} and should be {}", elements_off(),
                  c.elements, outliers_percent(), to_string(worst), got_text, want_text);
  if (similarity.elements == 0 && c.max_absolute_error == 0) return counts;
  // Not each element's relative error, which is huge wherever the reference is next to zero.
  const double share = similarity.relative_error();
  return fmt::format(
      "{}; largest error {:.3g}{} (atol {:.3g}, rtol {:.3g})", counts, c.max_absolute_error,
      share > 0 && std::isfinite(share) ? fmt::format(", RMS error {:.3g} of the reference's", share) : "", c.atol,
      c.rtol);
}

std::string Comparison::describe_noise() const {
  if (elements_within_noise == 0) return {};
  return fmt::format("{} of {} past the tolerance, but within rounding noise{}", elements_within_noise,
                     counted(closeness.elements, "element"), noise > 0 ? fmt::format(" (up to {:.2g})", noise) : "");
}

}  // namespace tract
