// The fast paths of ops that work along axes: reductions, normalisations and gathers.

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/cpu/ops/element_steps.h"
#include "core/cpu/ops/op_kernels.h"
#include "core/graph/kernel.h"
#include "core/kernels/gather.h"
#include "core/kernels/library_loops.h"
#include "core/kernels/normalise.h"
#include "core/kernels/reduce.h"
#include "core/kernels/sizes.h"
#include "core/kernels/split_work.h"
#include "core/kernels/typed_loops.h"
#include "core/ops/array/gather.h"
#include "core/ops/math/reduce.h"
#include "core/ops/nn/normalise.h"

namespace tract::ops {
namespace {

size_t count_of(const Fact& fact) { return *fact.size().integer(); }

/// Whether an f32 holds each of its values exactly, and there is one at all.
bool fits_f32_kernels(const Fact& fact) {
  return element_storage(*fact.type) && (fact.type == Type::F32 || size_of(*fact.type) < 4) && count_of(fact) > 0;
}

/// Runs `compute(x, y, scratch, call)` in f32. A first input or a result of a narrower type goes through scratch
/// memory.
template <class Compute>
class F32Kernel : public Kernel {
 public:
  F32Kernel(const Preparation& preparation, size_t scratch, bool in_place, Compute compute)
      : compute_(std::move(compute)), scratch_(scratch), in_place_(in_place) {
    const Fact &x = preparation.in[0], &y = preparation.out[0];
    if (x.type == Type::F32) return;
    widen_ = kernels::widening_loop(*element_storage(*x.type));
    x_bytes_ = kernels::round_up(count_of(x) * sizeof(float), kernels::kCacheLine);
    if (y.type != x.type || is_integer(*y.type)) return;
    narrow_ = kernels::narrowing_loop(*element_storage(*y.type));
    y_bytes_ = kernels::round_up(count_of(y) * sizeof(float), kernels::kCacheLine);
  }

  void run(const Call& call) const override {
    const std::byte* x = widen_ ? call.scratch : call.in[0].data();
    std::byte* y = narrow_ ? call.scratch + x_bytes_ : call.out[0].mutable_data();
    if (widen_) widen_(call.scratch, call.in[0].data(), nullptr, nullptr, call.in[0].size(), 1);
    compute_(reinterpret_cast<const float*>(x), reinterpret_cast<float*>(y), call.scratch + x_bytes_ + y_bytes_, call);
    if (narrow_) narrow_(call.out[0].mutable_data(), y, nullptr, nullptr, call.out[0].size(), 1);
  }

  size_t scratch_bytes(int /*threads*/) const override { return x_bytes_ + y_bytes_ + scratch_; }
  bool may_overwrite(size_t input) const override { return in_place_ && input == 0; }

 private:
  Compute compute_;
  size_t scratch_;
  bool in_place_;
  kernels::ElementLoop widen_ = nullptr;
  kernels::ElementLoop narrow_ = nullptr;
  size_t x_bytes_ = 0;
  size_t y_bytes_ = 0;
};

template <class Compute>
std::unique_ptr<Kernel> f32_kernel(const Preparation& preparation, size_t scratch, bool in_place, Compute compute) {
  return std::make_unique<F32Kernel<Compute>>(preparation, scratch, in_place, std::move(compute));
}

kernels::Fold fold_of(ReduceFn fn) {
  switch (fn) {
    case ReduceFn::Sum: return kernels::Fold::Sum;
    case ReduceFn::Mean: return kernels::Fold::Mean;
    case ReduceFn::Prod: return kernels::Fold::Prod;
    case ReduceFn::Max:
    case ReduceFn::Any: return kernels::Fold::Max;
    default: return kernels::Fold::Min;
  }
}

class TypedFoldKernel : public Kernel {
 public:
  TypedFoldKernel(kernels::TypedFold fold, kernels::AroundAxis shape) : fold_(fold), shape_(shape) {}
  void run(const Call& call) const override { fold_(call.in[0].data(), call.out[0].mutable_data(), shape_); }

 private:
  kernels::TypedFold fold_;
  kernels::AroundAxis shape_;
};

/// For integers and f64, over neighbouring axes.
std::unique_ptr<Kernel> typed_fold_kernel(ReduceFn fn, const Fact& x, const std::vector<bool>& reduced) {
  const std::optional<kernels::Storage> storage = element_storage(*x.type);
  const kernels::TypedFold fold = storage ? kernels::typed_fold(fold_of(fn), *storage) : nullptr;
  if (!fold || count_of(x) == 0) return nullptr;
  kernels::AroundAxis shape;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    if (reduced[axis] && shape.inner > 1) return nullptr;
    (reduced[axis] ? shape.count : shape.count == 1 ? shape.outer : shape.inner) *= *(*x.shape)[axis].integer();
  }
  return std::make_unique<TypedFoldKernel>(fold, shape);
}

class F64SoftmaxKernel : public Kernel {
 public:
  F64SoftmaxKernel(size_t columns, bool log) : row_{.count = columns}, log_(log) {}

  void run(const Call& call) const override {
    const std::span<const double> all = call.in[0].values<double>();
    double* y = call.out[0].mutable_values<double>().data();
    for (const double* x = all.data(); x < all.data() + all.size(); x += row_.count, y += row_.count) {
      double greatest = 0, sum = 0;
      max_(x, &greatest, row_);
      std::transform(x, x + row_.count, y, [=](double value) { return value - greatest; });
      exp_(y, y, nullptr, nullptr, row_.count, 1);
      sum_(y, &sum, row_);
      if (log_) {
        std::transform(x, x + row_.count, y,
                       [=, shift = log_of_sum(y, sum)](double v) { return v - greatest - shift; });
      } else {
        std::transform(y, y + row_.count, y, [scale = 1 / sum](double value) { return value * scale; });
      }
    }
  }

 private:
  // The greatest term is 1, which would round a small sum of the others away.
  double log_of_sum(double* terms, double sum) const {
    if (!(sum < 2)) return std::log(sum);
    *std::max_element(terms, terms + row_.count) = 0;
    sum_(terms, &sum, row_);
    return std::log1p(sum);
  }

  kernels::AroundAxis row_;
  bool log_;
  kernels::TypedFold max_ = kernels::typed_fold(kernels::Fold::Max, kernels::Storage::F64);
  kernels::TypedFold sum_ = kernels::typed_fold(kernels::Fold::Sum, kernels::Storage::F64);
  kernels::ElementLoop exp_ = kernels::library_loop(kernels::ElementFn::Exp, kernels::Storage::F64);
};

template <class Index>
class GatherKernel : public Kernel {
 public:
  GatherKernel(const Gather& op, AxisSplit table, size_t element_size, size_t batches)
      : op_(op), table_(table), row_bytes_(table.inner * element_size), batches_(batches) {}

  void run(const Call& call) const override {
    const std::span<const Index> indices = call.in[1].values<Index>();
    const auto is_outside = [length = uint64_t(table_.length)](Index index) { return uint64_t(index) >= length; };
    if (std::ranges::any_of(indices, is_outside)) return op_.eval(call.in, call.out);  // which words the error
    const size_t picks = indices.size() / batches_;
    const std::byte* table = call.in[0].data();
    std::byte* result = call.out[0].mutable_data();
    kernels::split_work(&call.session.threads, table_.outer * picks, 1 + row_bytes_ / 16,
                        [&](size_t row, size_t end, int) {
                          for (size_t block = row / picks, first = row % picks; row < end; ++block, first = 0) {
                            const size_t batch = batches_ == 1 ? 0 : block / (table_.outer / batches_);
                            const std::span<const Index> run =
                                indices.subspan(batch * picks + first, std::min(picks - first, end - row));
                            kernels::gather_rows(result + row * row_bytes_, table + block * table_.length * row_bytes_,
                                                 row_bytes_, run);
                            row += run.size();
                          }
                        });
  }

 private:
  Gather op_;
  AxisSplit table_;
  size_t row_bytes_;
  size_t batches_;
};

}  // namespace

std::unique_ptr<Kernel> kernel_for(const Reduce& op, const Preparation& preparation) {
  const Fact& x = preparation.in[0];
  const std::optional<Ints> axes = preparation.in[1].ints();
  if (!axes) return nullptr;
  const std::vector<bool> reduced = listed_axes(*axes, *x.rank());
  if (!fits_f32_kernels(x) || is_integer(*x.type)) return typed_fold_kernel(op.fn, x, reduced);
  const kernels::Reduction reduction(fold_of(op.fn), *x.fixed_shape(), reduced);
  return f32_kernel(preparation, reduction.scratch_bytes(), false,
                    [reduction](const float* from, float* to, std::byte* scratch, const Call& call) {
                      reduction.run(from, to, scratch, &call.session.threads);
                    });
}

std::unique_ptr<Kernel> kernel_for(const ArgExtreme& op, const Preparation& preparation) {
  const Fact& x = preparation.in[0];
  const std::optional<int64_t> axis = preparation.in[1].integer();
  if (!axis || !fits_f32_kernels(x) || size_of(op.index_type) < 4) return nullptr;
  const AxisSplit split = split_at(*x.fixed_shape(), resolve_axis(*axis, *x.rank()));
  if (split.length > std::numeric_limits<int32_t>::max()) return nullptr;
  const kernels::AroundAxis shape{size_t(split.outer), size_t(split.length), size_t(split.inner)};
  return f32_kernel(preparation, 0, false,
                    [shape, size = size_of(op.index_type), greatest = op.greatest](const float* from, void* to,
                                                                                   std::byte*, const Call& call) {
                      kernels::arg_extreme(from, to, size, shape, greatest, &call.session.threads);
                    });
}

std::unique_ptr<Kernel> kernel_for(const Softmax& op, const Preparation& preparation) {
  const Fact& x = preparation.in[0];
  if (x.type == Type::F64 && count_of(x) > 0) return std::make_unique<F64SoftmaxKernel>(*x.dim(-1).integer(), op.log);
  if (!fits_f32_kernels(x)) return nullptr;
  const size_t columns = *x.dim(-1).integer();
  const size_t rows = count_of(x) / columns;
  const auto normalise = op.log ? kernels::log_softmax : kernels::softmax;
  return f32_kernel(preparation, 0, true, [=](const float* from, float* to, std::byte*, const Call& call) {
    normalise(from, to, rows, columns, &call.session.threads);
  });
}

std::unique_ptr<Kernel> kernel_for(const LayerNorm& op, const Preparation& preparation) {
  const Fact& x = preparation.in[0];
  if (x.type != Type::F32 || count_of(x) == 0) return nullptr;
  const size_t columns = *x.dim(-1).integer();
  const size_t rows = count_of(x) / columns;
  return f32_kernel(
      preparation, 0, true,
      [=, floor = float(op.epsilon), centres = op.centres](const float* from, float* to, std::byte*, const Call& call) {
        kernels::layer_norm(from, to, rows, columns, call.in[1].values<float>().data(),
                            call.in[2].values<float>().data(), floor, &call.session.threads, centres);
      });
}

std::unique_ptr<Kernel> kernel_for(const Gather& op, const Preparation& preparation) {
  const Fact &table = preparation.in[0], &indices = preparation.in[1];
  const std::optional<int64_t> axis = preparation.in[2].integer();
  if (!axis || !is_plain(*table.type) || count_of(preparation.out[0]) == 0) return nullptr;
  const AxisSplit split = split_at(*table.fixed_shape(), resolve_axis(*axis, *table.rank()));
  Shape batch = *indices.fixed_shape();
  batch.resize(op.batch_dims < 0 ? op.batch_dims + batch.size() : op.batch_dims);
  const size_t size = size_of(*table.type);
  if (indices.type == Type::I32) return std::make_unique<GatherKernel<int32_t>>(op, split, size, volume(batch));
  if (indices.type == Type::I64) return std::make_unique<GatherKernel<int64_t>>(op, split, size, volume(batch));
  return nullptr;
}

}  // namespace tract::ops
