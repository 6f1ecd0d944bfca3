#pragma once

#include "core/base/limits.h"
#include "core/base/op_seed.h"

namespace tract {

/// The options that apply far below the call that takes them: to each tensor, session and file.
struct OptionsInForce {
  const MemoryBudget* memory = nullptr;
  std::optional<int64_t> loop_iterations;
  const OpSeed* op_seed = nullptr;
  bool maps_files = false;
};

/// Of this thread.
const OptionsInForce& options_in_force();

/// The seed in force, which may be none.
OpSeed op_seed_in_force();
/// For the two sides of a check, which have to draw alike: the seed in force, or else a fresh one.
OpSeed common_op_seed();

/// Puts options in force on this thread while it lives; those that are not set stay as they were. Each call of the
/// library opens one with the options of its model. Open your own for what you read or allocate between those calls.
class OptionScope {
 public:
  explicit OptionScope(const Limits& limits, OpSeed op_seed = {}, std::optional<bool> maps_files = {});
  OptionScope(const OptionScope&) = delete;
  OptionScope& operator=(const OptionScope&) = delete;
  ~OptionScope();

 private:
  MemoryBudget memory_;
  OpSeed op_seed_;
  OptionsInForce outer_;
};

}  // namespace tract
