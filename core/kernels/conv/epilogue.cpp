#include "core/kernels/conv/epilogue.h"

#include "core/kernels/dispatch.h"

#define HWY_TARGET_INCLUDE "core/kernels/conv/epilogue.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "core/kernels/math-inl.h"
#include "core/kernels/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tract::kernels::HWY_NAMESPACE {
namespace {

using namespace lanes;
using Kind = EpilogueStep::Kind;

struct Area {
  float* data;
  size_t stride;
  size_t rows;
  size_t columns;
};

template <Vector (*Function)(Vector)>
void map(Area area) {
  if (area.stride == area.columns) area = {area.data, 0, 1, area.rows * area.columns};
  for (size_t row = 0; row < area.rows; ++row) {
    float* x = area.data + row * area.stride;
    size_t i = 0;
    // Two at once, since one long chain of multiply-adds leaves the units idle.
    for (; i + 2 * kLanes <= area.columns; i += 2 * kLanes) {
      const Vector first = Function(load(x + i));
      const Vector second = Function(load(x + i + kLanes));
      store(first, x + i);
      store(second, x + i + kLanes);
    }
    for (; i < area.columns; i += kLanes) {
      const size_t count = std::min(kLanes, area.columns - i);
      store_first(Function(load_first(x + i, count)), x + i, count);
    }
  }
}

template <Kind kKind>
HWY_INLINE Vector combine(Vector x, Vector y) {
  if constexpr (kKind == Kind::Add) return hn::Add(x, y);
  if constexpr (kKind == Kind::Multiply) return hn::Mul(x, y);
  return math::leaky_relu(x, y);
}

template <Kind kKind>
void combine(Area area, Pixels operand) {
  for (size_t row = 0; row < area.rows; ++row) {
    float* x = area.data + row * area.stride;
    const float* y = operand.at(row, 0);
    size_t i = 0;
    for (; i + kLanes <= area.columns; i += kLanes) store(combine<kKind>(load(x + i), load(y + i)), x + i);
    if (const size_t count = area.columns - i; count != 0) {
      store_first(combine<kKind>(load_first(x + i, count), load_first(y + i, count)), x + i, count);
    }
  }
}

void clamp(Area area, float min, float max) {
  for (size_t row = 0; row < area.rows; ++row) {
    float* x = area.data + row * area.stride;
    for (size_t i = 0; i < area.columns; i += kLanes) {
      const size_t count = std::min(kLanes, area.columns - i);
      store_first(math::clamp(load_first(x + i, count), splat(min), splat(max)), x + i, count);
    }
  }
}

}  // namespace

void run_epilogue_step(const EpilogueStep& step, float* data, size_t stride, size_t rows, size_t columns,
                       Pixels operand) {
  const Area area = {data, stride, rows, columns};
  switch (step.kind) {
    case Kind::Add: return combine<Kind::Add>(area, operand);
    case Kind::Multiply: return combine<Kind::Multiply>(area, operand);
    case Kind::LeakyRelu: return combine<Kind::LeakyRelu>(area, operand);
    case Kind::Clamp: return clamp(area, step.min, step.max);
    case Kind::Swish: return map<math::swish<Vector>>(area);
    case Kind::HardSwish: return map<math::hard_swish<Vector>>(area);
    case Kind::HardSigmoid: return map<math::hard_sigmoid<Vector>>(area);
    case Kind::Gelu: return map<math::gelu<Vector>>(area);
    case Kind::GeluTanh: return map<math::gelu_tanh<Vector>>(area);
    case Kind::Tanh: return map<math::tanh<Vector>>(area);
    case Kind::Sigmoid: return map<math::sigmoid<Vector>>(area);
    case Kind::Elu: return map<math::elu<Vector>>(area);
    case Kind::Selu: return map<math::selu<Vector>>(area);
    case Kind::Softplus: return map<math::softplus<Vector>>(area);
  }
}

}  // namespace tract::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tract::kernels {

Destination::Destination(Isa isa, float* data, size_t stride, const Epilogue& epilogue,
                         std::span<const Pixels> operands, InRegisters in_registers)
    : data(data), stride(stride), isa_(isa), later_steps_(epilogue), operands_(operands) {
  const auto next_is = [&](EpilogueStep::Kind kind) { return has_later_steps() && later_steps_[0].kind == kind; };
  if (in_registers == InRegisters::AddAndClamp && next_is(EpilogueStep::Kind::Add)) {
    addend = operand_of(later_steps_[0]);
    later_steps_ = later_steps_.subspan(1);
  }
  if (in_registers != InRegisters::Nothing && next_is(EpilogueStep::Kind::Clamp)) {
    min = later_steps_[0].min;
    max = later_steps_[0].max;
    later_steps_ = later_steps_.subspan(1);
  }
}

Pixels Destination::operand_of(const EpilogueStep& step) const {
  return step.constants.empty() ? operands_[step.operand] : Pixels{step.constants.data(), 0};
}

void Destination::run_later_steps(const Block& block) const {
  for (const EpilogueStep& step : later_steps_) {
    Pixels operand;
    if (step.kind < EpilogueStep::Kind::Clamp) {
      operand = operand_of(step);
      operand = {operand.at(block.pixel, block.channels.begin), operand.stride * block.pixel_step};
    }
    TRACT_DISPATCH_TO(isa_, run_epilogue_step)
    (step, at(block.pixel, block.channels.begin), stride * block.pixel_step, block.count, block.channels.size(),
     operand);
  }
}

}  // namespace tract::kernels
#endif
