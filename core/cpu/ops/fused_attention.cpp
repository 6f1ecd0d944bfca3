#include "core/cpu/ops/fused_attention.h"

#include <array>

#include "core/graph/kernel.h"

namespace tract::ops {
namespace {

class AttentionKernel : public Kernel {
 public:
  explicit AttentionKernel(const FusedAttention& op) : attention_(op.layout), offsets_(op.offsets) {}

  void run(const Call& call) const override {
    std::array<const float*, 4> in{};
    for (size_t i = 0; i < offsets_.size(); ++i) in[i] = call.in[i].values<float>().data() + offsets_[i];
    attention_.run(in[0], in[1], in[2], in[3], call.out[0].mutable_values<float>().data(), call.scratch,
                   &call.session.threads);
  }

  size_t scratch_bytes(int threads) const override { return attention_.scratch_bytes(threads); }

 private:
  kernels::Attention attention_;
  Ints offsets_;
};

}  // namespace

Attributes FusedAttention::attributes() const {
  std::string strides;
  for (const kernels::MatrixStack* stack : {&layout.query, &layout.key, &layout.value, &layout.mask, &layout.result}) {
    Ints all = stack->batch_strides;
    all.insert(all.end(), {int64_t(stack->row_stride), int64_t(stack->column_stride)});
    strides += to_string(all);
  }
  return {{"batch", layout.batch},
          {"scores", fmt::format("{}x{}", layout.queries, layout.keys)},
          {"depths", fmt::format("{},{}", layout.depth, layout.value_depth)},
          {"scale", layout.scale},
          {"offsets", offsets},
          {"strides", strides}};
}

void FusedAttention::rules(Solver& s, Ports /*in*/, Ports out) const {
  s.equals(out[0].type, Type::F32);
  s.equals(out[0].shape, to_dims(result));
}

std::unique_ptr<Kernel> FusedAttention::prepare(const Preparation& /*preparation*/) const {
  return std::make_unique<AttentionKernel>(*this);
}

Dim FusedAttention::multiply_adds(const Facts& /*in*/, const Facts& /*out*/) const {
  return Dim(volume(layout.batch)) * int64_t(layout.queries * layout.keys) * int64_t(layout.depth + layout.value_depth);
}

}  // namespace tract::ops
