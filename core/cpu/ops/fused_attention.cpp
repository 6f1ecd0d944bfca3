#include "core/cpu/ops/fused_attention.h"

#include <algorithm>
#include <array>

#include "core/cpu/ops/floats.h"
#include "core/cpu/ops/op_kernels.h"
#include "core/kernels/attention/attention.h"

namespace tract::ops {
namespace {

// The matrices of an operand, for each item of a batch of that rank. With groups, the batch has one more axis.
kernels::MatrixStack stack_of(const Walk& walk, size_t batch_rank, int64_t groups, bool is_shared_in_group) {
  const auto stride = [&](ptrdiff_t back) {
    return -back > std::ssize(walk.shape) || walk.shape.end()[back] == 1 ? 0 : *walk.strides.end()[back].integer();
  };
  kernels::MatrixStack stack{{}, size_t(stride(-2)), size_t(stride(-1))};
  stack.batch_strides.reserve(batch_rank + 1);
  for (auto back = -ptrdiff_t(batch_rank) - 2; back < -2; ++back) stack.batch_strides.push_back(stride(back));
  if (groups == 1) return stack;
  const int64_t head = stack.batch_strides.back();
  stack.batch_strides.back() = is_shared_in_group ? head : head * groups;
  stack.batch_strides.push_back(is_shared_in_group ? 0 : head);
  return stack;
}

kernels::AttentionShape shape_of(const Attention& op, const FusedAttention::Layout& layout) {
  const std::vector<Walk>& operands = layout.operands;
  const auto size = [](const Walk& walk, int back) { return size_t(*walk.shape.end()[back].integer()); };
  const size_t rank = layout.result.shape.size() - 2;
  kernels::AttentionShape shape{*to_ints(std::span(layout.result.shape).first(rank)),
                                size(layout.result, -2),
                                size(operands[2], -2),
                                size(operands[1], -1),
                                size(layout.result, -1),
                                op.scale,
                                stack_of(operands[0], rank, op.groups, false),
                                stack_of(operands[1], rank, op.groups, true),
                                stack_of(operands[2], rank, op.groups, true),
                                stack_of(layout.result, rank, op.groups, false)};
  std::swap(shape.key.row_stride, shape.key.column_stride);
  if (op.groups != 1) {
    shape.batch.back() /= op.groups;
    shape.batch.push_back(op.groups);
  }
  size_t next = Attention::kFirstMask;
  for (const AttentionMask& mask : op.masks) {
    shape.masks.push_back({mask});
    if (!mask.is_causal) shape.masks.back().stack = stack_of(operands[next++], rank, op.groups, false);
  }
  return shape;
}

class AttentionKernel : public Kernel {
 public:
  AttentionKernel(const Attention& op, const FusedAttention::Layout& layout) : attention_(shape_of(op, layout)) {
    for (size_t i = 0; i < layout.operands.size(); ++i) offsets_[i] = *layout.operands[i].offset.integer();
    for (size_t i = 0, slot = Attention::kFirstMask; i < op.masks.size(); ++i) {
      if (!op.masks[i].is_causal) mask_of_input_[slot++] = i;
    }
  }

  void run(const Call& call) const override {
    const auto operand = [&](size_t slot) { return floats_of(call.in[slot]) + offsets_[slot]; };
    std::array<const float*, Attention::kMaxMasks> masks{};
    for (size_t slot = Attention::kFirstMask; slot < call.in.size(); ++slot)
      masks[mask_of_input_[slot]] = operand(slot);
    attention_.run(operand(0), operand(1), operand(2), masks.data(), mutable_floats(call.out[0].mutable_data()),
                   call.scratch, &call.session.threads);
  }

  size_t scratch_bytes(int threads) const override { return attention_.scratch_bytes(threads); }

 private:
  static constexpr size_t kMaxInputs = Attention::kFirstMask + Attention::kMaxMasks;

  kernels::Attention attention_;
  std::array<int64_t, kMaxInputs> offsets_{};
  std::array<size_t, kMaxInputs> mask_of_input_{};
};

}  // namespace

Attributes FusedAttention::attributes() const {
  std::string walks;
  for (const Walk& walk : layout.operands)
    walks += fmt::format("{}+{}{} ", walk.offset.to_string(), to_string(walk.shape), to_string(walk.strides));
  const Dims& result = layout.result.shape;
  const Dims scores = {result.end()[-2], layout.operands[2].shape.end()[-2]};
  return joined({{"batch", to_string(std::span(result).first(result.size() - 2))},
                 {"scores", to_string(scores)},
                 {"walks", AttributeValue(walks + to_string(layout.result.strides)).hidden()}},
                attention->attributes());
}

void FusedAttention::rules(Solver& s, Ports /*in*/, Ports out) const {
  s.equals(out[0].type, Type::F32);
  s.equals(out[0].shape, layout.output);
}

std::unique_ptr<Kernel> FusedAttention::prepare(const Preparation& /*preparation*/) const {
  return std::make_unique<AttentionKernel>(*attention, layout);
}

Dim FusedAttention::multiply_adds(const Facts& /*in*/, const Facts& /*out*/) const {
  Facts operands;
  for (const Walk& walk : layout.operands) operands.emplace_back(Type::F32, walk.shape);
  return attention->multiply_adds(operands, {Fact(Type::F32, layout.result.shape)});
}

OpPtr FusedAttention::bind(const Bindings& bindings) const {
  if (layout.result.is_fixed() && std::ranges::all_of(layout.operands, &Walk::is_fixed)) return nullptr;
  Layout bound{{}, layout.result.bind(bindings), layout.output};
  bound.operands.reserve(layout.operands.size());
  for (const Walk& walk : layout.operands) bound.operands.push_back(walk.bind(bindings));
  for (Dim& dim : bound.output) dim = dim.bind(bindings);
  return make_op<FusedAttention>(attention, std::move(bound));
}

std::unique_ptr<Kernel> kernel_for(const Attention& op, const Preparation& preparation) {
  const Fact& y = preparation.out[0];
  const auto is_empty = [](const Fact& fact) { return fact.size() == 0; };
  if (y.type != Type::F32 || is_empty(y) || std::ranges::any_of(preparation.in, is_empty)) return nullptr;
  FusedAttention::Layout layout{{}, Walk::dense(*y.shape)};
  for (const Fact& operand : preparation.in) layout.operands.push_back(Walk::dense(*operand.shape));
  return std::make_unique<AttentionKernel>(op, layout);
}

}  // namespace tract::ops
