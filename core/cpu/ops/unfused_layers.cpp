// Kernels for convolutions, products and pools that lowering did not fuse, as when their weights are computed.

#include <algorithm>

#include "core/cpu/ops/floats.h"
#include "core/cpu/ops/layer_kernel.h"
#include "core/cpu/ops/op_kernels.h"
#include "core/kernels/batch_product.h"
#include "core/kernels/f64_product.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"

namespace tract::ops {
namespace {

// A convolution whose filter is computed is prepared anew for each run.
class ComputedFilterKernel final : public Kernel {
 public:
  ComputedFilterKernel(OpPtr op, Facts in, Fact y) : op_(std::move(op)), in_(std::move(in)), y_(std::move(y)) {}

  void run(const Call& call) const override {
    Facts in = in_;
    in[1].value = call.in[1];
    WeightCache cache;
    const std::unique_ptr<Kernel> kernel = unfused_layer_kernel(op_, std::move(in), y_, cache);
    if (!kernel) return op_->eval(call.in, call.out);
    Tensor scratch(Type::U8, {int64_t(kernel->scratch_bytes(call.session.threads.count()))});
    kernel->run({call.in, call.out, scratch.mutable_data(), nullptr, call.session});
  }

 private:
  OpPtr op_;
  Facts in_;
  Fact y_;
};

kernels::BatchProduct batch_product_of(const MatMul& op, const Shape& a, const Shape& b, const Shape& c) {
  const auto batch_of = [](const Shape& shape) { return std::span(shape).first(shape.size() - 2); };
  const size_t rows = c[c.size() - 2], depth = b[b.size() - (op.transpose_b ? 1 : 2)], columns = c.back();
  if (volume(batch_of(b)) == 1 && !op.transpose_a)
    return {{{0, 0}}, volume(c) / columns, depth, columns, false, op.transpose_b};

  const Ints a_strides = broadcast_strides(batch_of(a), batch_of(c)),
             b_strides = broadcast_strides(batch_of(b), batch_of(c));
  std::vector<kernels::BatchProduct::Pair> pairs;
  Ints index(c.size() - 2);
  do {
    auto& pair = pairs.emplace_back(kernels::BatchProduct::Pair{0, 0});
    for (size_t axis = 0; axis < index.size(); ++axis) {
      pair.a += index[axis] * a_strides[axis];
      pair.b += index[axis] * b_strides[axis];
    }
  } while (next_index(index, batch_of(c)));
  return {std::move(pairs), rows, depth, columns, op.transpose_a, op.transpose_b};
}

class BatchProductKernel final : public Kernel {
 public:
  explicit BatchProductKernel(kernels::BatchProduct product) : product_(std::move(product)) {}

  size_t scratch_bytes(int threads) const override { return product_.scratch_floats(threads) * sizeof(float); }

  void run(const Call& call) const override {
    product_.run(floats_of(call.in[0]), floats_of(call.in[1]), mutable_floats(call.out[0].mutable_data()),
                 mutable_floats(call.scratch), call.session.threads);
  }

 private:
  kernels::BatchProduct product_;
};

class F64ProductKernel final : public Kernel {
 public:
  explicit F64ProductKernel(kernels::F64Product product) : product_(product) {}

  size_t scratch_bytes(int /*threads*/) const override { return product_.scratch_bytes(); }

  void run(const Call& call) const override {
    product_.run(call.in[0].values<double>().data(), call.in[1].values<double>().data(),
                 call.out[0].mutable_values<double>().data(), reinterpret_cast<double*>(call.scratch));
  }

 private:
  kernels::F64Product product_;
};

// Null unless it is one product of two matrices in f64.
std::unique_ptr<Kernel> f64_kernel(const MatMul& op, const Facts& in, const Fact& y) {
  if (y.type != Type::F64 || in[1].rank() != 2 || (op.transpose_a && in[0].rank() != 2)) return nullptr;
  const size_t size = y.size().integer().value_or(0), depth = *in[1].dim(op.transpose_b ? 1 : 0).integer();
  if (size == 0 || depth == 0) return nullptr;
  const size_t columns = channels_of(y);
  return std::make_unique<F64ProductKernel>(
      kernels::F64Product{size / columns, depth, columns, op.transpose_a, op.transpose_b});
}

bool suits_f32_layers(const Preparation& preparation) {
  const Fact& y = preparation.out[0];
  const auto is_empty = [](const Fact& fact) { return fact.size() == 0; };
  return y.type == Type::F32 && y.is_fixed() && !is_empty(y) && std::ranges::none_of(preparation.in, is_empty);
}

std::unique_ptr<Kernel> window_kernel(const OpPtr& op, const Preparation& preparation) {
  if (!suits_f32_layers(preparation)) return nullptr;
  const Facts& in = preparation.in;
  const Fact& y = preparation.out[0];
  if (auto kernel = unfused_layer_kernel(op, in, y, preparation.weights)) return kernel;
  return in.size() > 1 && !in[1].value ? std::make_unique<ComputedFilterKernel>(op, in, y) : nullptr;
}

}  // namespace

std::unique_ptr<Kernel> kernel_for(const Conv& op, const Preparation& preparation) {
  return window_kernel(make_op<Conv>(op), preparation);
}

std::unique_ptr<Kernel> kernel_for(const ConvTranspose& op, const Preparation& preparation) {
  return window_kernel(make_op<ConvTranspose>(op), preparation);
}

std::unique_ptr<Kernel> kernel_for(const Pool& op, const Preparation& preparation) {
  return window_kernel(make_op<Pool>(op), preparation);
}

std::unique_ptr<Kernel> kernel_for(const MatMul& op, const Preparation& preparation) {
  const Facts& in = preparation.in;
  const Fact& y = preparation.out[0];
  if (!suits_f32_layers(preparation)) return f64_kernel(op, in, y);
  if (auto kernel = unfused_layer_kernel(make_op<MatMul>(op), in, y, preparation.weights)) return kernel;
  return std::make_unique<BatchProductKernel>(
      batch_product_of(op, *in[0].fixed_shape(), *in[1].fixed_shape(), *y.fixed_shape()));
}

}  // namespace tract::ops
