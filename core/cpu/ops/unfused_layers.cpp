// Kernels for convolutions, products and pools that lowering did not fuse, as when their weights are computed.

#include <algorithm>

#include "core/cpu/ops/element_steps.h"
#include "core/cpu/ops/floats.h"
#include "core/cpu/ops/layer_kernel.h"
#include "core/cpu/ops/op_kernels.h"
#include "core/cpu/ops/typed_layers.h"
#include "core/kernels/batch_product.h"
#include "core/kernels/sizes.h"
#include "core/kernels/typed_products.h"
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

/// The matrix products that a MatMul comes to.
struct Products {
  std::vector<kernels::BatchProduct::Pair> pairs;
  size_t rows, depth, columns;
  bool transpose_a, transpose_b;
};

Products products_of(const MatMul& op, const Shape& a, const Shape& b, const Shape& c) {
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
  explicit BatchProductKernel(Products p)
      : product_(std::move(p.pairs), p.rows, p.depth, p.columns, p.transpose_a, p.transpose_b) {}

  size_t scratch_bytes(int threads) const override { return product_.scratch_floats(threads) * sizeof(float); }
  void run(const Call& call) const override { multiply(call.in[1].data(), call.scratch, call); }

  void multiply(const std::byte* b, std::byte* scratch, const Call& call) const {
    product_.run(reinterpret_cast<const float*>(call.in[0].data()), reinterpret_cast<const float*>(b),
                 mutable_floats(call.out[0].mutable_data()), mutable_floats(scratch), call.session.threads);
  }

 private:
  kernels::BatchProduct product_;
};

class TypedProductKernel final : public Kernel {
 public:
  explicit TypedProductKernel(Products p, kernels::Storage storage = kernels::Storage::F64)
      : pairs_(std::move(p.pairs)), product_{storage, p.rows, p.depth, p.columns, p.transpose_a, p.transpose_b} {}

  size_t scratch_bytes(int /*threads*/) const override { return product_.scratch_bytes(); }
  void run(const Call& call) const override { multiply(call.in[1].data(), call.scratch, call); }

  void multiply(const std::byte* b, std::byte* scratch, const Call& call) const {
    const auto& [storage, rows, depth, columns, transpose_a, transpose_b] = product_;
    const size_t size = size_of(storage);
    for (size_t i = 0; i < pairs_.size(); ++i) {
      product_.run(call.in[0].data() + pairs_[i].a * rows * depth * size, b + pairs_[i].b * depth * columns * size,
                   call.out[0].mutable_data() + i * rows * columns * size, scratch);
    }
  }

 private:
  std::vector<kernels::BatchProduct::Pair> pairs_;
  kernels::TypedProduct product_;
};

/// A real product of twice the depth and twice the columns, in which each x + iy of `b` is the block [x, y; -y, x].
template <class Real, class RealKernel>
class ComplexProductKernel final : public Kernel {
 public:
  ComplexProductKernel(const Products& p, size_t b_size)
      : real_({p.pairs, p.rows, 2 * p.depth, 2 * p.columns, false, false}),
        depth_(p.depth),
        columns_(p.columns),
        transpose_b_(p.transpose_b),
        blocks_bytes_(kernels::round_up(4 * b_size * sizeof(Real), kernels::kCacheLine)) {}

  size_t scratch_bytes(int threads) const override { return blocks_bytes_ + real_.scratch_bytes(threads); }

  void run(const Call& call) const override {
    auto* upper = reinterpret_cast<Real*>(call.scratch);
    const auto* b = reinterpret_cast<const Real*>(call.in[1].data());
    for (const Real* end = b + 2 * call.in[1].size(); b < end; b += 2 * depth_ * columns_) {
      for (size_t k = 0; k < depth_; ++k, upper += 4 * columns_) {
        Real* lower = upper + 2 * columns_;
        for (size_t j = 0; j < columns_; ++j) {
          const Real* z = b + 2 * (transpose_b_ ? j * depth_ + k : k * columns_ + j);
          upper[2 * j] = lower[2 * j + 1] = z[0];
          upper[2 * j + 1] = z[1];
          lower[2 * j] = -z[1];
        }
      }
    }
    real_.multiply(call.scratch, call.scratch + blocks_bytes_, call);
  }

 private:
  RealKernel real_;
  size_t depth_, columns_;
  bool transpose_b_;
  size_t blocks_bytes_;
};

bool has_elements(const Preparation& preparation) {
  const Fact& y = preparation.out[0];
  const auto is_empty = [](const Fact& fact) { return fact.size() == 0; };
  return y.is_fixed() && !is_empty(y) && std::ranges::none_of(preparation.in, is_empty);
}

template <class Windowed>
std::unique_ptr<Kernel> window_kernel(const Windowed& op, const Preparation& preparation) {
  if (!has_elements(preparation)) return nullptr;
  const Facts& in = preparation.in;
  const Fact& y = preparation.out[0];
  if (y.type != Type::F32) return typed_kernel_for(op, preparation);
  const OpPtr shared = make_op<Windowed>(op);
  if (auto kernel = unfused_layer_kernel(shared, in, y, preparation.weights)) return kernel;
  return in.size() > 1 && !in[1].value ? std::make_unique<ComputedFilterKernel>(shared, in, y) : nullptr;
}

}  // namespace

std::unique_ptr<Kernel> kernel_for(const Conv& op, const Preparation& preparation) {
  return window_kernel(op, preparation);
}

std::unique_ptr<Kernel> kernel_for(const ConvTranspose& op, const Preparation& preparation) {
  return window_kernel(op, preparation);
}

std::unique_ptr<Kernel> kernel_for(const Pool& op, const Preparation& preparation) {
  return window_kernel(op, preparation);
}

std::unique_ptr<Kernel> kernel_for(const MatMul& op, const Preparation& preparation) {
  const Facts& in = preparation.in;
  const Fact& y = preparation.out[0];
  if (!has_elements(preparation)) return nullptr;
  if (auto kernel = unfused_layer_kernel(make_op<MatMul>(op), in, y, preparation.weights)) return kernel;
  Products products = products_of(op, *in[0].fixed_shape(), *in[1].fixed_shape(), *y.fixed_shape());
  if (y.type == Type::F32) return std::make_unique<BatchProductKernel>(std::move(products));
  if (is_complex(*y.type) && !op.transpose_a) {
    const size_t b_size = *in[1].size().integer();
    if (y.type == Type::C64) return std::make_unique<ComplexProductKernel<float, BatchProductKernel>>(products, b_size);
    return std::make_unique<ComplexProductKernel<double, TypedProductKernel>>(products, b_size);
  }
  const std::optional<kernels::Storage> storage = element_storage(*y.type);
  if (!storage || !kernels::has_typed_products(*storage)) return nullptr;
  return std::make_unique<TypedProductKernel>(std::move(products), *storage);
}

}  // namespace tract::ops
