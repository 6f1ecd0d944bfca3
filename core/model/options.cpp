#include "core/model/options.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/kernels/threads.h"

namespace tract {
namespace {

constexpr std::array<std::string_view, 6> kStages = {"load", "analyse", "type", "declutter", "pulse", "optimize"};

}  // namespace

std::string_view name_of(Stage stage) { return kStages[size_t(stage)]; }

Stage parse_stage(std::string_view name) {
  const auto* found = std::ranges::find(kStages, name == "analyze"    ? "analyse"
                                                 : name == "optimise" ? "optimize"
                                                                      : name);
  if (found == kStages.end()) {
    fail<UsageError>("'{}' is not a stage: use load, analyse, type, declutter, pulse or optimize", name);
  }
  return Stage(found - kStages.begin());
}

std::string_view name_of(Precision precision) { return precision_name(precision); }

Precision precision_named(std::string_view name) {
  const std::optional<Precision> precision = kernels::parse_precision(name);
  if (!precision) fail<UsageError>("'{}' is not a precision: use f32, int16 or int8", name);
  return *precision;
}

ModelOptions ModelOptions::for_other_model(const std::string& path) const {
  ModelOptions other = *this;
  other.checkpoint.reset();
  if (!std::filesystem::is_directory(path) && std::filesystem::path(path).stem() != "saved_model")
    other.signature = other.function = other.tags = std::nullopt;
  return other;
}

int RunOptions::thread_count() const { return threads ? int(*threads) : kernels::usable_cores(); }

RunOptions RunOptions::with_defaults(const Limits& other_limits, const OpSeed& other_seed) const {
  RunOptions merged = *this;
  if (!limits.memory) merged.limits.memory = other_limits.memory;
  if (!limits.loop_iterations) merged.limits.loop_iterations = other_limits.loop_iterations;
  if (!op_seed) merged.op_seed = other_seed;
  return merged;
}

RunOptions RunOptions::without_pulse() const {
  RunOptions whole = *this;
  whole.pulse.reset();
  if (stage == Stage::Pulse) whole.stage = Stage::Declutter;
  return whole;
}

}  // namespace tract
