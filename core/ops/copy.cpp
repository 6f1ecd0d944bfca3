#include "core/ops/copy.h"

#include <algorithm>
#include <array>

#include "core/graph/kernel.h"
#include "core/kernels/strided_copy.h"

namespace tract::ops {
namespace {

// As wide as the widest plain element.
alignas(16) constexpr std::array<std::byte, 16> kZeroBytes{};

class CopyKernel : public Kernel {
 public:
  CopyKernel(const std::vector<Copy>& copies, size_t element_size) {
    for (const Copy& copy : copies) {
      if (volume(copy.shape) == 0) continue;
      parts_.push_back({copy.input, copy.output, copy.from * element_size, copy.to * element_size,
                        kernels::StridedCopy(element_size, copy.shape, copy.to_strides, copy.from_strides)});
    }
  }

  void run(const Call& call) const override {
    for (const Part& part : parts_) {
      std::byte* to = call.out[part.output].mutable_data();
      const std::byte* from = part.input >= 0               ? call.in[part.input].data()
                              : part.input == Copy::kOutput ? to
                                                            : kZeroBytes.data();
      part.copy.run(to + part.to, from + part.from, &call.session.threads);
    }
  }

 private:
  struct Part {
    int input, output;
    size_t from, to;
    kernels::StridedCopy copy;
  };
  std::vector<Part> parts_;
};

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

std::unique_ptr<Kernel> CopyOp::prepare(const Preparation& preparation) const {
  const auto& [in, out, weights, options] = preparation;
  for (size_t i = 0; i < in.size(); ++i) {
    if (!moves(i, in.size()) && !in[i].value) return nullptr;
  }
  if (std::ranges::all_of(out, is_empty) || !is_plain(*out[0].type)) return nullptr;
  return std::make_unique<CopyKernel>(copies(in, out), size_of(*out[0].type));
}

}  // namespace tract::ops
