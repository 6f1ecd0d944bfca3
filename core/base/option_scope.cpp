#include "core/base/option_scope.h"

namespace tract {
namespace {

constinit thread_local OptionsInForce in_force;

}  // namespace

const OptionsInForce& options_in_force() { return in_force; }

OpSeed op_seed_in_force() { return in_force.op_seed ? *in_force.op_seed : OpSeed(); }

OpSeed common_op_seed() { return in_force.op_seed ? *in_force.op_seed : OpSeed::fresh(); }

OptionScope::OptionScope(const Limits& limits, OpSeed op_seed, std::optional<bool> maps_files)
    : memory_(limits.memory), op_seed_(std::move(op_seed)), outer_(in_force) {
  if (memory_) in_force.memory = &memory_;
  if (limits.loop_iterations) in_force.loop_iterations = limits.loop_iterations;
  if (op_seed_) in_force.op_seed = &op_seed_;
  if (maps_files) in_force.maps_files = *maps_files;
}

OptionScope::~OptionScope() { in_force = outer_; }

}  // namespace tract
