#pragma once

#include "core/graph/kernel.h"

namespace tract {

struct StreamPlan;
class StreamContext;

/// A pulsed and optimised model. It is immutable: any number of streams share it, on any threads.
class Streamable {
 public:
  StreamContext start(int threads = 1) const;
  /// The frames that go in before the first one comes out.
  int64_t latency() const;

 private:
  friend class Model;
  std::shared_ptr<const StreamPlan> plan_;
};

/// One live signal. One thread uses it at a time.
class StreamContext {
 public:
  StreamContext(StreamContext&&) noexcept;
  StreamContext& operator=(StreamContext&&) noexcept;
  ~StreamContext();

  /// Takes each input's next frames, however many, and gives each output's frames that are now ready. They are valid
  /// until the next call.
  const Tensors& push(const Tensors& chunks);
  /// Ends the signal, and gives the rest of each output.
  const Tensors& flush();

  /// All that is needed to go on from here, in any stream of the same model.
  FrozenState freeze() const;
  void thaw(const FrozenState& frozen);

 private:
  friend class Streamable;
  StreamContext(std::shared_ptr<const StreamPlan> plan, int threads);
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tract
