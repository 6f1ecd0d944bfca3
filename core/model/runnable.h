#pragma once

#include "core/graph/kernel.h"

namespace tract {

class Context;

/// An optimised model. It is immutable, and its copies share their weights: use it from any thread.
class Runnable {
 public:
  Context start(int threads = 1) const;

 private:
  friend class Model;
  friend class Context;
  struct Shared;
  std::shared_ptr<const Shared> shared_;
};

/// The memory and the variables of one caller. One thread uses it at a time.
class Context {
 public:
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// The first run with new input shapes plans for them. The outputs are valid until the next run; `owned()` keeps one.
  const Tensors& run(const Tensors& inputs);

  /// Fixes what random ops without a seed of their own draw, from their first numbers on. Otherwise each context draws
  /// afresh.
  void set_seed(int64_t seed);

  /// The variables that the model has assigned, as a value that can go to another context.
  FrozenState freeze() const;
  void thaw(FrozenState frozen);

 private:
  friend class Runnable;
  Context(const Runnable& runnable, int threads);
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tract
