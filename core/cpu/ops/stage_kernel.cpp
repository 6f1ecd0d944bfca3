#include "core/cpu/ops/stage_kernel.h"

#include <algorithm>
#include <array>

#include "core/kernels/batch_product.h"
#include "core/kernels/conv/bottleneck.h"
#include "core/kernels/conv/pool.h"
#include "core/kernels/f64_product.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"

namespace tract::ops {
namespace {

size_t channels_of(const Fact& fact) { return *fact.dim(-1).integer(); }
const float* floats_of(const Tensor& tensor) { return reinterpret_cast<const float*>(tensor.data()); }
float* mutable_floats(std::byte* data) { return reinterpret_cast<float*>(data); }

kernels::Convolution convolution_of(const Stage& stage, const Fact& x, const Fact& y, WeightCache& cache) {
  const kernels::Window window = stage.window_for(x, y);
  auto filter = filter_of(stage, window, cache);
  const size_t groups = channels_of(x) / filter->taps().inputs();
  return {std::move(filter), stage.epilogue, window, groups, channels_of(x)};
}

std::unique_ptr<kernels::Layer> layer_of(const Stage& stage, const Fact& x, const Fact& y, WeightCache& cache) {
  if (const auto* pool = stage.as<Pool>()) {
    const auto kind = pool->fn == PoolFn::Max ? kernels::Pool::Kind::Max : kernels::Pool::Kind::Average;
    return std::make_unique<kernels::Pool>(kind, stage.window_for(x, y), channels_of(x), stage.epilogue);
  }
  const kernels::Convolution conv = convolution_of(stage, x, y, cache);
  return stage.as<ConvTranspose>() ? prepare_transposed_convolution(conv) : prepare_convolution(conv);
}

std::unique_ptr<kernels::Layer> bottleneck_of(const std::vector<Stage>& stages, Fact x, WeightCache& cache) {
  std::optional<kernels::Convolution> expand, depthwise, project;
  for (const Stage& stage : stages) {
    const Fact y = stage.result_for(x);
    (stage.is_depthwise() ? depthwise : depthwise ? project : expand) = convolution_of(stage, x, y, cache);
    x = y;
  }
  return std::make_unique<kernels::Bottleneck>(expand, *depthwise, project);
}

class LayerKernel final : public Kernel {
 public:
  LayerKernel(std::unique_ptr<kernels::Layer> layer, StageSlots slots, size_t x_slot, const Facts& in, const Fact& y)
      : layer_(std::move(layer)),
        slots_(slots),
        x_slot_(x_slot),
        input_stride_(channels_of(in[x_slot])),
        output_stride_(slots.all_channels != 0 ? slots.all_channels : channels_of(y)) {
    for (size_t i = 0; i < slots.operands; ++i) {
      operand_strides_[i] = in[slots.first_operand() + i].size() == y.size() ? channels_of(y) : 0;
    }
  }

  size_t scratch_bytes(int threads) const override { return layer_->scratch_floats(threads) * sizeof(float); }
  bool may_overwrite(size_t input) const override { return input < slots_.first_operand(); }

  void run(const Call& call) const override {
    const size_t first = slots_.first_operand();
    if (first != 0 && call.in[0].data() != call.out[0].data()) call.out[0].assign(call.in[0]);
    std::array<kernels::Pixels, kernels::kMaxOperands> operands;
    for (size_t i = 0; i < slots_.operands; ++i) operands[i] = {floats_of(call.in[first + i]), operand_strides_[i]};
    layer_->run({.input = {floats_of(call.in[x_slot_]), input_stride_},
                 .output = mutable_floats(call.out[0].mutable_data()) + slots_.first_channel,
                 .output_stride = output_stride_,
                 .operands = {operands.data(), slots_.operands},
                 .scratch = mutable_floats(call.scratch),
                 .threads = &call.session.threads,
                 .input_scale = slots_.has_scale ? floats_of(call.in[x_slot_ - 1]) : nullptr});
  }

 private:
  std::unique_ptr<kernels::Layer> layer_;
  StageSlots slots_;
  size_t x_slot_, input_stride_, output_stride_;
  std::array<size_t, kernels::kMaxOperands> operand_strides_ = {};
};

// Null if no kernel covers the op.
std::unique_ptr<Kernel> lone_kernel(const OpPtr& op, Facts in, const Fact& y, WeightCache& cache) {
  if (dynamic_cast<const ConvTranspose*>(op.get())) {
    in[0] = Fact::constant(Tensor::from_ints(Type::I64, {*y.rank()}, *y.fixed_shape()));
  }
  const std::optional<Stage> stage = Stage::of(op, in);
  if (!stage) return nullptr;
  auto layer = layer_of(*stage, in[stage->x_slot], y, cache);
  return std::make_unique<LayerKernel>(std::move(layer), StageSlots{}, stage->x_slot, in, y);
}

// A convolution whose filter is computed is prepared anew for each run.
class ComputedFilterKernel final : public Kernel {
 public:
  ComputedFilterKernel(OpPtr op, Facts in, Fact y) : op_(std::move(op)), in_(std::move(in)), y_(std::move(y)) {}

  void run(const Call& call) const override {
    Facts in = in_;
    in[1].value = call.in[1];
    WeightCache cache;
    const std::unique_ptr<Kernel> kernel = lone_kernel(op_, std::move(in), y_, cache);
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

class EmptyKernel final : public Kernel {
 public:
  void run(const Call& /*call*/) const override {}
};

// The fast path of an op that was not fused, as when its weights are computed.
std::unique_ptr<Kernel> prepare_alone(const OpPtr& op, const Preparation& preparation) {
  const Facts& in = preparation.in;
  const Fact& y = preparation.out[0];
  const auto is_empty = [](const Fact& fact) { return fact.size() == 0; };
  if (y.type != Type::F32 || !y.is_fixed() || is_empty(y) || std::ranges::any_of(in, is_empty)) return nullptr;
  if (auto kernel = lone_kernel(op, in, y, preparation.weights)) return kernel;
  if (const auto* product = dynamic_cast<const MatMul*>(op.get())) {
    return std::make_unique<BatchProductKernel>(
        batch_product_of(*product, *in[0].fixed_shape(), *in[1].fixed_shape(), *y.fixed_shape()));
  }
  return in.size() > 1 && !in[1].value ? std::make_unique<ComputedFilterKernel>(op, in, y) : nullptr;
}

}  // namespace

kernels::Taps taps_of(const Stage& stage, const kernels::Window& window) {
  const Tensor& weights = stage.weights;
  const auto* product = stage.as<MatMul>();
  const bool outputs_first = stage.as<ConvTranspose>() || (product && product->transpose_b);
  size_t inputs = weights.dim(outputs_first ? -1 : -2), outputs = weights.dim(outputs_first ? -2 : -1);
  if (stage.is_depthwise()) outputs *= std::exchange(inputs, 1);
  auto taps = kernels::Taps::dense(weights.unaligned_data(), window.y.kernel, window.x.kernel, inputs, outputs);
  if (outputs_first) taps.first = {taps.first.data, inputs, outputs, 1, inputs};
  return taps;
}

std::shared_ptr<const kernels::Filter> filter_of(const Stage& stage, const kernels::Window& window,
                                                 WeightCache& cache) {
  const kernels::Taps taps = taps_of(stage, window);
  std::string layout =
      fmt::format("filter {} {} {} {} ", taps.height, taps.inputs(), taps.first.row_stride, stage.scale.size());
  for (const std::vector<float>* values : {&stage.scale, &stage.bias}) {
    layout.append(reinterpret_cast<const char*>(values->data()), values->size() * sizeof(float));
  }
  return cache.get<kernels::Filter>(stage.weights, layout, [&] {
    return std::make_shared<const kernels::Filter>(taps, stage.scale, stage.bias,
                                                   [weights = stage.weights] { weights.release_pages(); });
  });
}

std::unique_ptr<Kernel> prepare_stages(const std::vector<Stage>& stages, StageSlots slots,
                                       const Preparation& preparation) {
  const Fact& x = preparation.in[slots.x_slot()];
  const Fact y = slots.all_channels != 0 ? result_of(stages, x) : preparation.out[0];
  if (y.size() == 0) return std::make_unique<EmptyKernel>();
  auto layer = stages.size() == 1 ? layer_of(stages[0], x, y, preparation.weights)
                                  : bottleneck_of(stages, x, preparation.weights);
  return std::make_unique<LayerKernel>(std::move(layer), slots, slots.x_slot(), preparation.in, y);
}

std::unique_ptr<Kernel> Conv::prepare(const Preparation& preparation) const {
  return prepare_alone(make_op<Conv>(*this), preparation);
}

std::unique_ptr<Kernel> ConvTranspose::prepare(const Preparation& preparation) const {
  return prepare_alone(make_op<ConvTranspose>(*this), preparation);
}

std::unique_ptr<Kernel> MatMul::prepare(const Preparation& preparation) const {
  if (auto kernel = f64_kernel(*this, preparation.in, preparation.out[0])) return kernel;
  return prepare_alone(make_op<MatMul>(*this), preparation);
}

std::unique_ptr<Kernel> Pool::prepare(const Preparation& preparation) const {
  return prepare_alone(make_op<Pool>(*this), preparation);
}

}  // namespace tract::ops
