#include "core/kernels/conv/epilogue.h"

#include <array>

#include "core/kernels/tuning.h"

namespace tract::kernels {

Epilogue with_repeated_constants(Epilogue epilogue) {
  for (EpilogueStep& step : epilogue) {
    const size_t channels = step.constants.size();
    if (channels <= 1 || channels >= tuning::kRepeatConstantsBelow) continue;
    step.constants.resize(channels * kWidestVector);
    for (size_t i = channels; i < step.constants.size(); ++i) step.constants[i] = step.constants[i - channels];
    step.repeats = kWidestVector;
  }
  return epilogue;
}

Destination::Destination(float* data, size_t stride, const Epilogue& epilogue, std::span<const Pixels> operands,
                         InRegisters in_registers)
    : data(data), stride(stride), later_steps_(epilogue), operands_(operands) {
  const auto next_is = [&](ElementFn fn) { return has_later_steps() && later_steps_[0].fn == fn; };
  if (in_registers == InRegisters::AddAndClamp && next_is(ElementFn::Add) && later_steps_[0].constants.size() != 1) {
    addend = operand_of(later_steps_[0]);
    later_steps_ = later_steps_.subspan(1);
  }
  if (in_registers != InRegisters::Nothing && next_is(ElementFn::Clamp)) {
    min = later_steps_[0].min;
    max = later_steps_[0].max;
    later_steps_ = later_steps_.subspan(1);
  }
}

Pixels Destination::operand_of(const EpilogueStep& step) const {
  return step.constants.empty() ? operands_[step.operand] : Pixels{step.constants.data(), 0};
}

void Destination::run_step(const EpilogueStep& step, const Block& block) const {
  std::array<float, kWidestVector> second;
  std::array<float, kWidestVector> third;
  Pixels other = {second.data(), 0};
  const bool other_moves = arity(step.fn) == 2 && step.constants.size() != 1;
  if (other_moves) {
    other = operand_of(step);
    other = {other.at(block.pixel, block.channels.begin), other.stride * block.pixel_step};
  } else if (arity(step.fn) > 1) {
    second.fill(step.fn == ElementFn::Clamp ? step.min : step.constants[0]);
    third.fill(step.max);
  }

  const size_t row_stride = stride * block.pixel_step;
  // One call takes as many pixels as lie side by side in both operands.
  const size_t channels = block.channels.size();
  size_t at_once = 1;
  if (row_stride == channels) {
    if (!other_moves || other.stride == channels) at_once = block.count;
    if (step.constants.size() == step.repeats * channels && other_moves) at_once = step.repeats;
  }
  const ElementLoop loop = element_loop(step.fn);
  float* row = at(block.pixel, block.channels.begin);
  for (size_t done = 0; done < block.count; done += at_once, row += at_once * row_stride, other.data += other.stride) {
    const size_t length = std::min(at_once, block.count - done) * channels;
    if (step.operand_first) {
      loop(row, other.data, row, nullptr, length, other_moves ? 0b11 : 0b10);
    } else {
      loop(row, row, other.data, third.data(), length, other_moves ? 0b11 : 0b01);
    }
  }
}

}  // namespace tract::kernels
