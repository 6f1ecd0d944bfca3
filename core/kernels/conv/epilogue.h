#pragma once

// Element-wise work that a layer does on its results while they are still in registers or in the nearest cache.

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "core/kernels/element_loops.h"
#include "core/kernels/sizes.h"

namespace tract::kernels {

/// Channels for each pixel, `stride` floats apart. With a stride of 0 all pixels share them.
struct Pixels {
  const float* data = nullptr;
  size_t stride = 0;

  const float* at(size_t pixel, size_t channel) const { return data + pixel * stride + channel; }
};

/// A function of each result, or of each result and an operand. `Clamp` takes its bounds from here.
struct EpilogueStep {
  ElementFn fn;
  std::vector<float> constants;  ///< the operand if it is constant: one float, or one for each channel
  size_t operand = 0;            ///< otherwise, its index among those of the run
  bool operand_first = false;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
  size_t repeats = 1;  ///< of the channels in `constants`
};

using Epilogue = std::vector<EpilogueStep>;

/// Repeats each constant that has a float for each of a few channels, so that a step can take many pixels at once.
Epilogue with_repeated_constants(Epilogue epilogue);

/// The most operands that an epilogue takes from a run.
inline constexpr size_t kMaxOperands = 4;

/// Some channels of `count` evenly spaced pixels.
struct Block {
  size_t pixel = 0;
  size_t pixel_step = 1;
  size_t count = 0;
  Interval channels;
};

/// Where one run of a layer puts its results, and what it does to them. No operand may overlap the results.
class Destination {
 public:
  /// What a layer does in registers: an addition and then a clamp, or the clamp alone.
  enum class InRegisters { Nothing, Clamp, AddAndClamp };

  Destination(float* data, size_t stride, const Epilogue& epilogue, std::span<const Pixels> operands,
              InRegisters in_registers);

  float* at(size_t pixel, size_t channel) const { return data + pixel * stride + channel; }
  bool has_later_steps() const { return !later_steps_.empty(); }

  /// Does the steps that were not done in registers.
  void finish(const Block& block) const {
    for (const EpilogueStep& step : later_steps_) run_step(step, block);
  }

  float* data;
  size_t stride;
  Pixels addend;
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

 private:
  Pixels operand_of(const EpilogueStep& step) const;
  void run_step(const EpilogueStep& step, const Block& block) const;

  std::span<const EpilogueStep> later_steps_;
  std::span<const Pixels> operands_;
};

}  // namespace tract::kernels
