#pragma once

#include "core/tensor/closeness.h"

namespace tract::test {

Tensor floats(Shape shape, const std::vector<float>& values);
Tensor ints(Shape shape, const Ints& values, Type type = Type::I32);
/// Uniform from `low` to `high`. The same seed gives the same tensor everywhere.
Tensor random_tensor(Shape shape, uint64_t seed, double low = -1, double high = 1, Type type = Type::F32);

/// "" if the tensors agree, in type too; otherwise what differs. `CHECK(difference(got, want) == "")` shows it.
std::string difference(const Tensor& got, const Tensor& want, const Tolerance& tolerance = {});

}  // namespace tract::test
