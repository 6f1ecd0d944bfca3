#pragma once

#include <complex>

#include "core/tensor/tensor.h"

namespace tract::ops {

/// Plain evaluation computes in one of a few wide types and converts the result, instead of compiling per type.
/// Integers wrap alike in 64 unsigned bits, whatever their width and sign.
template <class Visit>
void visit_sum_type(Type type, Visit visit) {
  if (is_complex(type)) return visit(std::complex<double>{});
  if (is_float(type)) return visit(double{});
  return visit(uint64_t{});
}

/// The elements of a tensor as `T`.
template <class T>
class Widened {
 public:
  explicit Widened(const Tensor& tensor) : tensor_(tensor.cast(type_of<T>())), values_(tensor_.values<T>().data()) {}
  const T& operator[](int64_t index) const { return values_[index]; }

 private:
  Tensor tensor_;
  const T* values_;
};

/// Elements to compute as `T`, which start as zeros and are converted into the result by `store`.
template <class T>
class Accumulator {
 public:
  explicit Accumulator(Tensor& result)
      : result_(result),
        tensor_(Tensor::zeros(type_of<T>(), result.shape())),
        values_(tensor_.mutable_values<T>().data()) {}
  T& operator[](int64_t index) { return values_[index]; }
  void store() { result_.assign(tensor_); }

 private:
  Tensor& result_;
  Tensor tensor_;
  T* values_;
};

}  // namespace tract::ops
