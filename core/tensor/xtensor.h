#pragma once

// Tensors as xtensor expressions. xtensor is slow to compile, so include this only in a .cpp file.

#include <xtensor/xadapt.hpp>
#include <xtensor/xnoalias.hpp>

#include "core/tensor/tensor.h"

namespace tract {

/// The elements in place, in the tensor's shape. `T` is as for `Tensor::values`. The tensor must outlive the view.
template <class T>
auto view_of(const Tensor& tensor) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return xt::adapt(tensor.values<T>().data(), size_t(tensor.size()), xt::no_ownership(), shape);
}

/// The same, to write to. Assign through `xt::noalias`, with an expression of the same shape.
template <class T>
auto mutable_view_of(Tensor& tensor) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  return xt::adapt(tensor.mutable_values<T>().data(), size_t(tensor.size()), xt::no_ownership(), shape);
}

/// The elements in place, along one axis.
template <class T>
auto flat_view_of(const Tensor& tensor) {
  const std::array shape = {size_t(tensor.size())};
  return xt::adapt(tensor.values<T>().data(), shape[0], xt::no_ownership(), shape);
}

// A temporary tensor would leave its view dangling.
template <class T>
void view_of(const Tensor&&) = delete;
template <class T>
void flat_view_of(const Tensor&&) = delete;

/// A new tensor with the shape, the element type and the values of an expression.
template <class E>
Tensor tensor_of(const xt::xexpression<E>& expression) {
  using T = typename E::value_type;
  const E& values = expression.derived_cast();
  Tensor tensor(type_of<T>(), Shape(values.shape().begin(), values.shape().end()));
  auto view = mutable_view_of<T>(tensor);
  xt::noalias(view) = values;
  return tensor;
}

}  // namespace tract
