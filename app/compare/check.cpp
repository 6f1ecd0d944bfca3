#include "app/compare/check.h"

#include "core/base/error.h"

namespace tract::app {

Check::Check(std::string name, tf::TensorId id, const Tensor& got, const Tensor& want, const Tolerance& tolerance)
    : name(std::move(name)), id(id), fact(Fact::like(got)), closeness(compare_tensors(got, want, tolerance)) {
  if (closeness.elements_off == 0) return;
  worst = strides_of(want.shape());
  for (int axis = 0; axis < want.rank(); ++axis) worst[axis] = closeness.worst / worst[axis] % want.dim(axis);
  got_text = element_text(got, closeness.worst);
  want_text = element_text(want, closeness.worst);
}

std::string Check::describe() const {
  const Closeness& c = closeness;
  if (!c.mismatch.empty()) return c.mismatch;
  return fmt::format(
      "{} of {} elements ({:.3g}%) are off; the worst, at {}, is {} and should be {}; largest error {:.3g} absolute, "
      "{:.3g} relative (atol {:.3g}, rtol {:.3g})",
      c.elements_off, c.elements, 100.0 * double(c.elements_off) / double(c.elements), to_string(worst), got_text,
      want_text, c.max_absolute_error, c.max_relative_error, c.atol, c.rtol);
}

}  // namespace tract::app
