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

Copy reversed(Copy copy) {
  std::swap(copy.from, copy.to);
  std::swap(copy.from_strides, copy.to_strides);
  return copy;
}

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

Walk Walk::dense(Dims shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return {std::move(shape), std::move(strides)};
}

Walk Walk::broadcast_to(const Dims& wider) const {
  Walk spread{wider, Dims(wider.size(), 0), offset};
  for (ptrdiff_t back = -std::ssize(shape); back < 0; ++back) {
    const Dim& size = shape.end()[back];
    if (size == 1) continue;
    spread.strides.end()[back] = same_size(size, wider.end()[back]) ? strides.end()[back] : Dim();
  }
  return spread;
}

Walk Walk::bind(const Bindings& bindings) const {
  Walk bound = *this;
  for (Dim& dim : bound.shape) dim = dim.bind(bindings);
  for (Dim& dim : bound.strides) dim = dim.bind(bindings);
  bound.offset = offset.bind(bindings);
  return bound;
}

bool Walk::is_fixed() const {
  const auto is_integer = [](const Dim& dim) { return dim.integer().has_value(); };
  return is_integer(offset) && std::ranges::all_of(shape, is_integer) && std::ranges::all_of(strides, is_integer);
}

std::vector<Copy> WalkOp::copies(const Facts& in, const Facts& out) const {
  std::vector<Copy> copies;
  for (const Walk& walk : walks(in, out)) {
    const Shape shape = *to_ints(walk.shape);
    copies.push_back({int(moved_input(in.size())), int(copies.size()), shape, *walk.offset.integer(),
                      *to_ints(walk.strides), 0, strides_of(shape)});
  }
  return copies;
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
