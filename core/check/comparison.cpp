#include "core/check/comparison.h"

#include "core/base/error.h"
#include "core/base/text.h"

namespace tract {

Comparison::Comparison(const Tensor& got, const Tensor& want, const Tolerance& tolerance)
    : closeness(compare_tensors(got, want, tolerance)) {
  if (closeness.elements_off > 0) point_at(closeness.worst, got, want);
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
  return fmt::format(
      "{} of {} elements ({:.3g}%) are off; the worst, at {}, is {} and should be {}; largest error {:.3g} absolute, "
      "{:.3g} relative (atol {:.3g}, rtol {:.3g})",
      elements_off(), c.elements, 100.0 * double(elements_off()) / double(c.elements), to_string(worst), got_text,
      want_text, c.max_absolute_error, c.max_relative_error, c.atol, c.rtol);
}

std::string Comparison::describe_noise() const {
  if (elements_within_noise == 0) return {};
  return fmt::format("{} of {} past the tolerance, but within rounding noise{}", elements_within_noise,
                     counted(closeness.elements, "element"), noise > 0 ? fmt::format(" (up to {:.2g})", noise) : "");
}

}  // namespace tract
