#pragma once

#include "core/graph/kernel.h"
#include "core/model/named_tensors.h"
#include "core/model/options.h"

namespace tract {

class Context;
class Runner;
struct ContextSession;

/// A simplified model. Its ops are fused when a context first needs them. Its copies and contexts share that work and
/// the weights: use it from any thread.
class Runnable {
 public:
  /// The threads, limits and seed that `options` leaves open are those given to `optimise`, or else the model's.
  /// By default there is one thread.
  Context start(const RunOptions& options = {}) const;
  Context start(int threads) const;
  /// Whether a run can change what the next one gives: the model assigns variables or draws random numbers.
  bool has_state() const;

 private:
  friend class Model;
  friend class Context;
  friend class Execution;
  struct Shared;
  /// Of an analysed graph. Without its model, it cannot be run by name.
  static Runnable of(Graph graph, const RunOptions& options, const Model* model = nullptr);

  std::shared_ptr<const Shared> shared_;
};

/// The memory and the variables of one caller. One thread uses it at a time.
class Context {
 public:
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// The first run with new input shapes plans for them. The outputs are valid until the next run; `owned()` keeps one.
  /// Inputs are read where they lie, and are never written to or kept.
  const Tensors& run(const Tensors& inputs);
  /// The same by signature keys or tensor names. An optional input that is left out takes its default.
  NamedOutputs run_named(const NamedInputs& inputs);

  /// Shows each step of the runs to come to `observer`, until it is replaced. Null for none.
  void observe(Observer* observer);

  /// Fixes what random ops without a seed of their own draw, from their first numbers on.
  void set_seed(int64_t seed);

  /// The variables that the model has assigned, as a value that can go to another context.
  FrozenState freeze() const;
  void thaw(FrozenState frozen);

 private:
  friend class Runnable;
  friend class Execution;
  Context(const Runnable& runnable, std::shared_ptr<ContextSession> session);
  Runner& runner();

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// For an `Observer`: whether that step sets only part of its output, and leaves the rest to later steps.
bool is_partial_result(const Node& node, const Tensors& in);

}  // namespace tract
