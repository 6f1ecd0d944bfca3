#pragma once

#include <cstdint>
#include <memory>
#include <optional>

namespace tract {

/// The seed of random ops that have none of their own. All the contexts that are given one, or copies of it, draw
/// alike.
class OpSeed {
 public:
  /// No seed: each context draws afresh.
  OpSeed() = default;
  explicit OpSeed(int64_t seed);
  /// A seed that is picked at random when an op first draws.
  static OpSeed fresh();

  explicit operator bool() const { return state_ != nullptr; }
  /// The number for a context that is about to draw.
  int64_t take() const;
  /// The number that repeats the run. Nothing until a context has taken it.
  std::optional<int64_t> used() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tract
