#include "core/kernels/elementwise.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/kernels/isa.h"
#include "core/kernels/split_work.h"
#include "core/kernels/tuning.h"

namespace tract::kernels {
namespace {

using Step = ElementProgram::Step;
using enum ElementFn;

/// The `step` of a `STEPS` form. An operand is an earlier value, or a float that becomes a constant.
struct StepAdder {
  int value_of(int value) const { return value; }
  int value_of(float constant) const { return program.constant(constant); }

  template <class... Operands>
  int operator()(ElementFn fn, Operands... operands) const {
    const std::array<int, 3> values = {value_of(operands)...};
    return program.add(fn, values[0], values[1], values[2]);
  }

  ElementProgram& program;
};

#define STEPS(expression) \
  static int steps(StepAdder step, int x, [[maybe_unused]] int y) { return expression; }
#include "core/kernels/element_forms-inl.h"

/// For each value, how often the outputs and the steps that they need read it.
std::vector<int> count_uses(const ElementProgram& program) {
  std::vector<int> uses(program.steps.size());
  for (int output : program.outputs) ++uses[output];
  for (size_t value = uses.size(); value-- > 0;) {
    const Step& step = program.steps[value];
    for (int i = 0; uses[value] > 0 && i < arity(step.fn); ++i) ++uses[step.args[i]];
  }
  return uses;
}

/// Joins steps that have one loop between them. What is left unread is dropped later.
void join_steps(ElementProgram& program) {
  const std::vector<int> uses = count_uses(program);
  const auto sole = [&](int value, ElementFn fn) { return uses[value] == 1 && program.steps[value].fn == fn; };
  for (Step& step : program.steps) {
    for (int side = 0; side < 2 && arity(step.fn) == 2; ++side) {
      const int a = step.args[side];
      const int b = step.args[1 - side];
      if (step.fn == Add && sole(a, Mul)) {
        step = {MulAdd, {program.steps[a].args[0], program.steps[a].args[1], b}};
      } else if (step.fn == Mul && sole(a, Tanh) && sole(b, Sigmoid)) {
        step = {Gate, {program.steps[a].args[0], program.steps[b].args[0]}};
      }
    }
  }
}

/// Drops axes of size 1 and merges neighbours that every input walks as one. At least one axis remains.
std::vector<int64_t> merge_axes(std::span<const int64_t> shape, std::vector<ElementInput>& inputs) {
  std::vector<int64_t> merged;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const auto continues = [&](const ElementInput& input) {
      return input.strides[merged.size() - 1] == input.strides[axis] * shape[axis];
    };
    if (merged.empty() || !std::ranges::all_of(inputs, continues)) merged.push_back(1);
    merged.back() *= shape[axis];
    for (ElementInput& input : inputs) input.strides[merged.size() - 1] = input.strides[axis];
  }
  for (ElementInput& input : inputs) {
    input.strides.resize(merged.size());
    if (merged.empty()) input.strides.push_back(1);
  }
  if (merged.empty()) merged.push_back(1);
  return merged;
}

}  // namespace

int ElementProgram::add(ElementFn fn, int a, int b, int c) {
  steps.push_back({fn, {a, b, c}});
  return static_cast<int>(steps.size()) - 1;
}

std::optional<int> ElementProgram::add_function(ElementFn fn, int a, int b) {
  if (element_loop(fn) != nullptr) return add(fn, a, b);
  const auto steps_of = visit_row(fn, []<class Row>(Row) -> int (*)(StepAdder, int, int) {
    if constexpr (requires { &Forms<Row::value>::steps; }) return &Forms<Row::value>::steps;
    return nullptr;
  });
  return steps_of != nullptr ? std::optional(steps_of({*this}, a, b)) : std::nullopt;
}

int ElementProgram::constant(float value) {
  steps.push_back({ElementFn::Constant, {}, value});
  return static_cast<int>(steps.size()) - 1;
}

Elementwise::Elementwise(ElementProgram program, std::span<const int64_t> shape, std::vector<ElementInput> inputs,
                         std::span<const Storage> outputs) {
  if (program.steps.size() + outputs.size() > ElementProgram::kMaxSteps) {
    throw std::length_error("an element-wise program is too long");
  }
  if (std::ranges::find(shape, 0) != shape.end()) return;
  join_steps(program);
  const std::vector<int64_t> axes = merge_axes(shape, inputs);
  // The blocks of all inputs and outputs, and a few buffers, share the cache.
  cut_into_blocks(axes, std::max<size_t>(tuning::kElementBlocksOfL1.of(cache_sizes().l1) / sizeof(float) /
                                             (inputs.size() + outputs.size() + 2),
                                         tuning::kMinElementBlock));

  struct Place {
    Slot slot = 0;
    bool moving = true;
    bool buffer = false;
  };
  std::vector<Place> places(program.steps.size());
  std::vector<int> uses = count_uses(program);
  std::vector<Slot> free_buffers;
  const auto take_buffer = [&]() -> Place {
    if (free_buffers.empty()) return {buffer_slots_.emplace_back(slot_count_++), true, true};
    const Slot slot = free_buffers.back();
    free_buffers.pop_back();
    return {slot, true, true};
  };
  for (Storage storage : outputs) writers_.push_back({slot_count_++, static_cast<uint8_t>(size_of(storage))});

  size_t cycles_per_vector = 2 * (inputs.size() + outputs.size());
  for (size_t value = 0; value < places.size(); ++value) {
    const Step& step = program.steps[value];
    if (uses[value] == 0) continue;
    if (step.fn == ElementFn::Constant) {
      constants_.emplace_back().lanes.fill(step.constant);
      places[value] = {constant_slots_.emplace_back(slot_count_++), false};
    } else if (step.fn == ElementFn::Input) {
      const ElementInput& input = inputs[step.args[0]];
      const Slot slot = add_reader(step.args[0], input, axes, input.storage == Storage::F32);
      places[value] =
          input.storage == Storage::F32 ? Place{slot, readers_.back().access != Access::Uniform} : take_buffer();
      if (input.storage != Storage::F32) {
        instructions_.push_back({widening_loop(input.storage), places[value].slot, {slot}, 1});
      }
    } else {
      Instruction instruction{element_loop(step.fn)};
      for (int i = 0; i < arity(step.fn); ++i) {
        const Place& operand = places[step.args[i]];
        instruction.in[i] = operand.slot;
        instruction.moving |= static_cast<int>(operand.moving) << i;
        if (--uses[step.args[i]] == 0 && operand.buffer) free_buffers.push_back(operand.slot);
      }
      const size_t output = std::ranges::find(program.outputs, value) - program.outputs.begin();
      const bool direct = output < outputs.size() && outputs[output] == Storage::F32;
      places[value] = direct ? Place{writers_[output].slot} : take_buffer();
      instruction.out = places[value].slot;
      instructions_.push_back(instruction);
      cycles_per_vector += is_light(step.fn) ? 1 : 8;
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Place& place = places[program.outputs[i]];
    if (place.slot == writers_[i].slot) continue;
    instructions_.push_back({narrowing_loop(outputs[i]), writers_[i].slot, {place.slot}, place.moving});
  }
  buffer_count_ = buffer_slots_.size();
  cycles_per_block_ = 50 + piece_ * cycles_per_vector / 8;
}

Elementwise::Elementwise(ElementLoop loop, std::span<const int> operands, std::span<const int64_t> shape,
                         std::vector<ElementInput> inputs, Storage output) {
  if (std::ranges::find(shape, 0) != shape.end()) return;
  const std::vector<int64_t> axes = merge_axes(shape, inputs);
  cut_into_blocks(axes, tuning::kTypedBlockOfL1.of(cache_sizes().l1) / sizeof(double));
  block_ *= sizeof(double) / sizeof(float);
  writers_.push_back({slot_count_++, static_cast<uint8_t>(size_of(output))});
  Instruction& instruction = instructions_.emplace_back(Instruction{loop, writers_[0].slot});
  for (size_t i = 0; i < operands.size(); ++i)
    instruction.in[i] = add_reader(operands[i], inputs[operands[i]], axes, false);
  buffer_count_ = buffer_slots_.size();
  cycles_per_block_ = 50 + piece_;
}

/// A block is some whole axes and a piece of the one above them. Long rows are read where they lie, one at a time;
/// short ones are gathered, so that each loop has enough to do.
void Elementwise::cut_into_blocks(const std::vector<int64_t>& shape, size_t most) {
  size_t axis = shape.size() - 1;
  tail_ = 1;
  while (axis > 0 && tail_ * shape[axis] < tuning::kLongElementRow && 2 * tail_ * shape[axis] <= most)
    tail_ *= shape[axis--];
  row_ = tail_ * shape[axis];
  // Pieces start on cache lines where they can.
  size_t steps = most / tail_;
  if (steps >= kWidestVector) steps -= steps % kWidestVector;
  piece_ = row_ <= most ? row_ : steps * tail_;
  block_ = (piece_ + kWidestVector - 1) / kWidestVector * kWidestVector;
  grid_.assign(shape.begin(), shape.begin() + static_cast<ptrdiff_t>(axis));
  grid_.push_back(static_cast<int64_t>((row_ + piece_ - 1) / piece_));
  blocks_ = 1;
  for (int64_t size : grid_) blocks_ *= size;
}

Elementwise::Slot Elementwise::add_reader(int number, const ElementInput& input, const std::vector<int64_t>& shape,
                                          bool may_stand) {
  const auto size = static_cast<int64_t>(size_of(input.storage));
  const size_t cut = grid_.size() - 1;
  const std::span<const int64_t> inner = std::span(input.strides).subspan(cut);
  std::vector<int64_t> block(shape.begin() + static_cast<ptrdiff_t>(cut), shape.end());
  std::vector<int64_t> dense(block.size(), 1);
  for (size_t axis = block.size() - 1; axis > 0; --axis) dense[axis - 1] = dense[axis] * block[axis];

  const bool uniform = may_stand && std::ranges::count(inner, 0) == std::ssize(inner);
  const Access access = std::ranges::equal(inner, dense) ? Access::InPlace
                        : uniform                        ? Access::Uniform
                                                         : Access::Gathered;
  Reader reader{number, access, slot_count_++, input.offset * size, {}, copies_.size()};
  for (size_t axis = 0; axis <= cut; ++axis) reader.strides.push_back(input.strides[axis] * size);
  reader.strides.back() *= static_cast<int64_t>(piece_ / tail_);
  if (access != Access::InPlace) buffer_slots_.push_back(reader.slot);
  if (access == Access::Gathered) {
    for (size_t count : {piece_, row_ - (grid_.back() - 1) * piece_}) {
      block[0] = static_cast<int64_t>(count / tail_);
      copies_.emplace_back(size, block, dense, inner);
    }
  }
  return readers_.emplace_back(std::move(reader)).slot;
}

void Elementwise::run_blocks(const void* const* inputs, void* const* outputs, float* buffers, size_t begin,
                             size_t end) const {
  std::array<void*, kMaxSlots> slots;
  for (size_t i = 0; i < buffer_count_; ++i) slots[buffer_slots_[i]] = buffers + i * block_;
  for (size_t i = 0; i < constants_.size(); ++i) slots[constant_slots_[i]] = const_cast<Splat*>(&constants_[i]);

  const size_t rank = grid_.size();
  std::array<int64_t, 64> index;  // Each axis but the last has at least two blocks.
  size_t position = 0;
  if (begin == 0) {
    index[0] = 0;
    for (size_t axis = 1; axis < rank; ++axis) index[axis] = 0;
  } else {
    for (size_t axis = rank, rest = begin; axis-- > 0; rest /= grid_[axis]) index[axis] = rest % grid_[axis];
    position = begin / grid_.back() * row_ + index[rank - 1] * piece_;
  }
  std::array<const char*, ElementProgram::kMaxSteps> gathered;  // What each buffer holds a whole block of.

  for (size_t block = begin; block < end; ++block) {
    const size_t count = std::min(piece_, row_ - index[rank - 1] * piece_);
    for (size_t i = 0; i < readers_.size(); ++i) {
      const Reader& reader = readers_[i];
      const char* from = static_cast<const char*>(inputs[reader.input]) + reader.offset;
      if (block > 0) {
        for (size_t axis = 0; axis < rank; ++axis) from += index[axis] * reader.strides[axis];
      }
      if (reader.access == Access::InPlace) {
        slots[reader.slot] = const_cast<char*>(from);
      } else if (reader.access == Access::Uniform) {
        std::fill_n(static_cast<float*>(slots[reader.slot]), kWidestVector, *reinterpret_cast<const float*>(from));
      } else if (block == begin || gathered[i] != from) {
        copies_[reader.copy + (count == piece_ ? 0 : 1)].run(slots[reader.slot], from);
        gathered[i] = count == piece_ ? from : nullptr;
      }
    }
    for (size_t i = 0; i < writers_.size(); ++i) {
      slots[writers_[i].slot] = static_cast<char*>(outputs[i]) + position * writers_[i].element_size;
    }
    for (const Instruction& step : instructions_) {
      step.loop(slots[step.out], slots[step.in[0]], slots[step.in[1]], slots[step.in[2]], count, step.moving);
    }
    position += count;
    for (size_t axis = rank; axis-- > 0 && ++index[axis] == grid_[axis];) index[axis] = 0;
  }
}

void Elementwise::run(const void* const* inputs, void* const* outputs, std::byte* scratch, Threads* threads) const {
  auto* buffers = reinterpret_cast<float*>(scratch);
  if (blocks_ == 1) return run_blocks(inputs, outputs, buffers, 0, 1);
  split_work(threads, blocks_, cycles_per_block_, [&](size_t begin, size_t end, int worker) {
    run_blocks(inputs, outputs, buffers + worker * buffer_count_ * block_, begin, end);
  });
}

}  // namespace tract::kernels
