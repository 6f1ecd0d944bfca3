#include "core/ops/copy.h"

#include <algorithm>

#include "core/kernels/strided_copy.h"

namespace tract::ops {
namespace {

bool is_empty(const Fact& fact) { return fact.size().integer() == 0; }

Tensor gathered(const Tensor& x, const Shape& shape, Ints strides) {
  Tensor result(x.type(), shape);
  run_copy({0, 0, shape, 0, std::move(strides), 0, strides_of(shape)}, x, result);
  return result;
}

}  // namespace

void run_copy(const Copy& copy, const Tensor& from, Tensor& to) {
  if (volume(copy.shape) == 0) return;
  if (is_plain(to.type())) {
    const size_t size = size_of(to.type());
    return kernels::strided_copy(to.mutable_data() + copy.to * size, from.data() + copy.from * size, size, copy.shape,
                                 copy.to_strides, copy.from_strides);
  }
  Ints index(copy.shape.size());
  do {
    int64_t source = copy.from, target = copy.to;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      source += index[axis] * copy.from_strides[axis];
      target += index[axis] * copy.to_strides[axis];
    }
    copy_elements(to, target, from, source, 1);
  } while (next_index(index, copy.shape));
}

Tensor transposed(const Tensor& x, const Ints& order) {
  if (std::ranges::is_sorted(order)) return x;
  const Ints own_strides = strides_of(x.shape());
  Ints shape, strides;
  for (const int64_t axis : order) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(own_strides[axis]);
  }
  return gathered(x, shape, strides);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  return x.size() == volume(shape) ? x.reshaped(shape) : gathered(x, shape, broadcast_strides(x.shape(), shape));
}

void CopyOp::eval(const Tensors& in, Tensors& out) const {
  Facts inputs, outputs;
  for (const Tensor& tensor : in) inputs.push_back(Fact::constant(tensor));
  for (const Tensor& tensor : out) outputs.push_back(Fact::like(tensor));
  if (std::ranges::all_of(outputs, is_empty)) return;
  for (const Copy& copy : copies(inputs, outputs)) {
    Tensor& to = out[copy.output];
    run_copy(copy,
             copy.input >= 0               ? in[copy.input]
             : copy.input == Copy::kOutput ? to
                                           : Tensor::zeros(to.type(), {}),
             to);
  }
}

}  // namespace tract::ops
