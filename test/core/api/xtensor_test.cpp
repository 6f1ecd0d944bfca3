#include "tract/xtensor.h"

#include <xtensor/xmanipulation.hpp>

#include "test/support/catch.h"
#include "test/support/tensors.h"

using namespace tract;
using namespace tract::test;

TEST_CASE("a view has the shape and the memory of its tensor") {
  Tensor tensor = floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto view = view_of<float>(tensor);
  CHECK(view.dimension() == 2);
  CHECK(view(1, 0) == 4);
  CHECK(flat_view_of<float>(tensor)(5) == 6);
  mutable_view_of<float>(tensor)(0, 1) = 9;
  CHECK(view(0, 1) == 9);
  CHECK(tensor.values<float>()[1] == 9);
  CHECK_THROWS_AS(view_of<double>(tensor), Error);
}

TEST_CASE("an expression becomes a tensor of its shape and type") {
  const Tensor matrix = floats({2, 3}, {1, 2, 3, 4, 5, 6}), row = floats({3}, {10, 20, 30});
  const auto x = view_of<float>(matrix);
  CHECK(tensor_of(x + view_of<float>(row)) == floats({2, 3}, {11, 22, 33, 14, 25, 36}));
  CHECK(tensor_of(xt::transpose(x)) == floats({3, 2}, {1, 4, 2, 5, 3, 6}));
  CHECK(tensor_of(xt::sum(x)) == Tensor::scalar(21.F));
  CHECK(tensor_of(view_of<float>(row) > 15) == Tensor::of<bool>({3}, {false, true, true}));
  const Tensor empty(Type::F32, {0, 3});
  CHECK(tensor_of(view_of<float>(empty)).shape() == empty.shape());
}
