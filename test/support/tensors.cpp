#include "test/support/tensors.h"

#include <random>

#include "core/base/error.h"

namespace tract::test {
namespace {

std::string describe_difference(const Closeness& c, const Tensor& got, const Tensor& want) {
  if (!c.mismatch.empty()) return c.mismatch;
  Ints position = strides_of(want.shape());
  for (int axis = 0; axis < want.rank(); ++axis) position[axis] = c.worst / position[axis] % want.dim(axis);
  return fmt::format("{} of {} elements are off; the worst, at {}, is {} and should be {}", c.elements_off, c.elements,
                     to_string(position), element_text(got, c.worst), element_text(want, c.worst));
}

}  // namespace

Tensor floats(Shape shape, const std::vector<float>& values) { return Tensor::of(std::move(shape), values); }

Tensor ints(Shape shape, const Ints& values, Type type) { return Tensor::from_ints(type, std::move(shape), values); }

Tensor random_tensor(Shape shape, uint64_t seed, double low, double high, Type type) {
  std::mt19937_64 random(seed);
  Tensor tensor(Type::F64, std::move(shape));
  for (double& value : tensor.mutable_values<double>()) value = low + (high - low) * double(random() >> 11) * 0x1p-53;
  return tensor.cast(type);
}

std::string difference(const Tensor& got, const Tensor& want, const Tolerance& tolerance) {
  if (got.type() != want.type()) return fmt::format("{} where {} is due", name_of(got.type()), name_of(want.type()));
  const Closeness closeness = compare_tensors(got, want, tolerance);
  return closeness.holds() ? "" : describe_difference(closeness, got, want);
}

}  // namespace tract::test
