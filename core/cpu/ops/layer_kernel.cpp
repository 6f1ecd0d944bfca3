#include "core/cpu/ops/layer_kernel.h"

#include <algorithm>
#include <array>

#include "core/cpu/ops/floats.h"
#include "core/cpu/ops/layer_weights.h"
#include "core/kernels/conv/bottleneck.h"
#include "core/kernels/conv/pool.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"

namespace tract::ops {
namespace {

kernels::Convolution convolution_of(const Sublayer& sublayer, const Fact& x, const Fact& y, WeightCache& cache) {
  const kernels::WindowGeometry window = sublayer.window_for(x, y);
  auto filter = filter_of(sublayer, window, cache);
  const size_t groups = channels_of(x) / filter->taps().inputs();
  return {std::move(filter), sublayer.epilogue, window, groups, channels_of(x), sublayer.precision};
}

std::unique_ptr<kernels::Layer> layer_of(const Sublayer& sublayer, const Fact& x, const Fact& y, WeightCache& cache) {
  if (const auto* pool = sublayer.as<Pool>()) {
    const auto kind = pool->fn == PoolFn::Max ? kernels::PoolLayer::Kind::Max : kernels::PoolLayer::Kind::Average;
    return std::make_unique<kernels::PoolLayer>(kind, sublayer.window_for(x, y), channels_of(x), sublayer.epilogue);
  }
  const kernels::Convolution conv = convolution_of(sublayer, x, y, cache);
  return sublayer.as<ConvTranspose>() ? prepare_transposed_convolution(conv) : prepare_convolution(conv);
}

std::unique_ptr<kernels::Layer> bottleneck_of(const std::vector<Sublayer>& sublayers, Fact x, WeightCache& cache) {
  std::optional<kernels::Convolution> expand, depthwise, project;
  for (const Sublayer& sublayer : sublayers) {
    const Fact y = sublayer.result_for(x);
    (sublayer.is_depthwise() ? depthwise : depthwise ? project : expand) = convolution_of(sublayer, x, y, cache);
    x = y;
  }
  return std::make_unique<kernels::Bottleneck>(expand, *depthwise, project);
}

class LayerKernel final : public Kernel {
 public:
  LayerKernel(std::unique_ptr<kernels::Layer> layer, LayerSlots slots, size_t x_slot, const Facts& in, const Fact& y)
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
  LayerSlots slots_;
  size_t x_slot_, input_stride_, output_stride_;
  std::array<size_t, kernels::kMaxOperands> operand_strides_ = {};
};

class EmptyKernel final : public Kernel {
 public:
  void run(const Call& /*call*/) const override {}
};

}  // namespace

std::unique_ptr<Kernel> layer_kernel(const std::vector<Sublayer>& sublayers, LayerSlots slots,
                                     const Preparation& preparation) {
  const Fact& x = preparation.in[slots.x_slot()];
  const Fact y = slots.all_channels != 0 ? result_of(sublayers, x) : preparation.out[0];
  if (y.size() == 0) return std::make_unique<EmptyKernel>();
  auto layer = sublayers.size() == 1 ? layer_of(sublayers[0], x, y, preparation.weights)
                                     : bottleneck_of(sublayers, x, preparation.weights);
  return std::make_unique<LayerKernel>(std::move(layer), slots, slots.x_slot(), preparation.in, y);
}

std::unique_ptr<Kernel> unfused_layer_kernel(const OpPtr& op, Facts in, const Fact& y, WeightCache& cache) {
  if (op_as<ConvTranspose>(op.get())) {
    in[0] = Fact::constant(Tensor::from_ints(Type::I64, {*y.rank()}, *y.fixed_shape()));
  }
  const std::optional<Sublayer> sublayer = Sublayer::of(op, in);
  if (!sublayer) return nullptr;
  auto layer = layer_of(*sublayer, in[sublayer->x_slot], y, cache);
  return std::make_unique<LayerKernel>(std::move(layer), LayerSlots{}, sublayer->x_slot, in, y);
}

}  // namespace tract::ops
