#include <algorithm>

#include "core/cpu/ops/integer/integer_kernels.h"
#include "core/cpu/ops/sublayer.h"
#include "core/kernels/integer/elements.h"
#include "core/kernels/integer/means.h"
#include "core/kernels/integer/requantiser.h"
#include "core/kernels/reduce.h"
#include "core/ops/quant/integer_means.h"

namespace tract::ops {
namespace {

using kernels::kCacheLine;
using kernels::Stored;

size_t cycles_to_read(size_t pixels, size_t channels) {
  return pixels * kernels::divide_up(channels, kernels::sum_lanes(kernels::current_isa()));
}

class BytePoolKernel final : public Kernel {
 public:
  explicit BytePoolKernel(const kernels::BytePool& pool) : pool_(pool) {}

  void run(const Call& call) const override {
    const kernels::WindowGeometry& window = pool_.window;
    const size_t cycles = cycles_to_read(window.x.output * window.y.kernel * window.x.kernel, pool_.channels);
    kernels::split_work(&call.session.threads, window.batch * window.y.output, cycles,
                        [&](size_t begin, size_t end, int /*worker*/) {
                          pool_.run(bytes_in(call.in[0]), {begin, end}, mutable_bytes_in(call.out[0]));
                        });
  }

 private:
  kernels::BytePool pool_;
};

class ByteSumKernel final : public Kernel {
 public:
  ByteSumKernel(const IntegerReduce& op, Stored type, AxisSplit split)
      : type_(type),
        zero_point_(int32_t(op.x.zero_point())),
        split_(split),
        requantiser_(op.requantisation(split.length), 1, kCacheLine, kernels::LaneOrder::Natural,
                     kernels::current_isa()) {}

  size_t scratch_bytes(int /*threads*/) const override {
    return (split_.outer * split_.inner + kCacheLine) * sizeof(int32_t);
  }

  void run(const Call& call) const override {
    auto* sums = reinterpret_cast<int32_t*>(call.scratch);
    const size_t length = split_.length, inner = split_.inner;
    kernels::split_work(&call.session.threads, split_.outer, cycles_to_read(1, length * inner),
                        [&](size_t begin, size_t end, int /*worker*/) {
                          for (size_t i = begin; i < end; ++i) {
                            kernels::sum_bytes(type_, zero_point_, bytes_in(call.in[0]) + i * length * inner, length,
                                               inner, sums + i * inner);
                          }
                        });
    requantiser_.run(sums, split_.outer * inner, mutable_bytes_in(call.out[0]));
  }

 private:
  Stored type_;
  int32_t zero_point_;
  AxisSplit split_;
  kernels::Requantiser requantiser_;
};

class ByteResizeKernel final : public Kernel {
 public:
  ByteResizeKernel(const IntegerResize& op, Type type, const Shape& x, const Shape& y) : image_size_(volume(x) / x[0]) {
    const Ints strides = strides_of(x);
    for (const size_t axis : {1, 2}) {
      for (const auto [first, second, weight] : op.samples(type, x[axis], y[axis])) {
        (axis == 1 ? resize_.rows : resize_.columns)
            .push_back({size_t(first * strides[axis]), size_t(second * strides[axis]), weight});
      }
    }
    resize_.type = type == Type::U8 ? Stored::U8 : Stored::I8;
    resize_.channels = x[3];
  }

  void run(const Call& call) const override {
    const size_t rows = resize_.rows.size(), columns = resize_.columns.size();
    kernels::split_work(&call.session.threads, call.in[0].dim(0) * rows, cycles_to_read(8 * columns, resize_.channels),
                        [&](size_t begin, size_t end, int /*worker*/) {
                          for (size_t row = begin; row < end; ++row) {
                            resize_.run_row(bytes_in(call.in[0]) + row / rows * image_size_, row % rows,
                                            mutable_bytes_in(call.out[0]) + row * columns * resize_.channels);
                          }
                        });
  }

 private:
  kernels::ByteResize resize_;
  size_t image_size_;
};

// f32 holds these integers exactly.
class IntegerArgKernel final : public Kernel {
 public:
  IntegerArgKernel(const ArgExtreme& op, Stored type, AxisSplit split)
      : type_(type),
        shape_{size_t(split.outer), size_t(split.length), size_t(split.inner)},
        index_bytes_(size_of(op.index_type)),
        greatest_(op.greatest) {}

  size_t scratch_bytes(int /*threads*/) const override {
    return shape_.outer * shape_.count * shape_.inner * sizeof(float);
  }

  void run(const Call& call) const override {
    const float scale = 1;
    auto* values = reinterpret_cast<float*>(call.scratch);
    kernels::dequantise_integers(type_, call.in[0].data(), call.in[0].size(), &scale, false, 0, values);
    kernels::arg_extreme(values, call.out[0].mutable_data(), index_bytes_, shape_, greatest_, &call.session.threads);
  }

 private:
  Stored type_;
  kernels::AroundAxis shape_;
  size_t index_bytes_;
  bool greatest_;
};

// Nothing unless the reduced axes follow each other.
std::optional<AxisSplit> split_around(const Shape& shape, const std::vector<bool>& is_reduced) {
  AxisSplit split{1, 1, 1};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (is_reduced[axis] && shape[axis] > 1 && split.inner > 1) return std::nullopt;
    (is_reduced[axis] ? split.length : split.length == 1 ? split.outer : split.inner) *= shape[axis];
  }
  return split;
}

}  // namespace

std::unique_ptr<Kernel> byte_pool_kernel(const Pool& op, const Preparation& preparation) {
  const std::optional<Stored> type = stored_as(*preparation.in[0].type, 1);
  const auto is_dilated = [](int64_t dilation) { return dilation > 1; };
  if (!type || op.window.rank() < 1 || op.window.rank() > 2 || std::ranges::any_of(op.window.dilations, is_dilated))
    return nullptr;
  const Shape x = *preparation.in[0].fixed_shape();
  const kernels::WindowGeometry window = geometry_of(op.window, op.kernel, x, *preparation.out[0].fixed_shape());
  const size_t size = std::min(window.y.kernel, window.y.input) * std::min(window.x.kernel, window.x.input);
  if (op.fn == PoolFn::Average && size > kernels::BytePool::kMaxMeanSize) return nullptr;
  return std::make_unique<BytePoolKernel>(kernels::BytePool{op.fn == PoolFn::Max, *type, window, size_t(x.back())});
}

std::unique_ptr<Kernel> integer_arg_kernel(const ArgExtreme& op, const Preparation& preparation) {
  const Fact& x = preparation.in[0];
  const std::optional<Stored> type = stored_as(*x.type, 2);
  const std::optional<int64_t> axis = preparation.in[1].integer();
  if (!type || !axis || size_of(op.index_type) < 4) return nullptr;
  const AxisSplit split = split_at(*x.fixed_shape(), resolve_axis(*axis, *x.rank()));
  return split.length <= INT32_MAX ? std::make_unique<IntegerArgKernel>(op, *type, split) : nullptr;
}

std::unique_ptr<Kernel> kernel_for(const IntegerReduce& op, const Preparation& preparation) {
  const std::optional<Stored> type = stored_as(op.x.type, 1);
  const std::optional<Ints> axes = preparation.in[1].ints();
  if (!type || !axes) return nullptr;
  const Shape x = *preparation.in[0].fixed_shape();
  const std::optional<AxisSplit> split = split_around(x, listed_axes(*axes, x.size()));
  if (!split || split->length > INT32_MAX / 256 ||
      !kernels::Requantiser::supports(op.requantisation(split->length), *type))
    return nullptr;
  return std::make_unique<ByteSumKernel>(op, *type, *split);
}

std::unique_ptr<Kernel> kernel_for(const IntegerResize& op, const Preparation& preparation) {
  const Type type = *preparation.in[0].type;
  if (size_of(type) != 1) return nullptr;
  return std::make_unique<ByteResizeKernel>(op, type, *preparation.in[0].fixed_shape(),
                                            *preparation.out[0].fixed_shape());
}

}  // namespace tract::ops
