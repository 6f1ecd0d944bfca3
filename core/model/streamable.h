#pragma once

#include "core/graph/kernel.h"
#include "core/model/options.h"

namespace tract {

class Stream;
class StreamContext;
struct ContextSession;
struct PulsedGraph;

/// A pulsed and optimised model. It is immutable: any number of streams share it, on any threads.
class Streamable {
 public:
  /// The options are as for `Runnable::start`.
  StreamContext start(const RunOptions& options = {}) const;
  StreamContext start(int threads) const;
  /// The frames that go in before the first one comes out.
  int64_t latency() const;
  /// The graph of one pulse, with the axis and the rate of each input and output.
  const PulsedGraph& pulsed() const;

 private:
  friend class Model;
  friend class StreamContext;
  friend class Execution;
  struct Shared;
  /// Of an analysed graph. Without its model, its states cannot be stored.
  static Streamable of(Graph graph, const RunOptions& options, const Bindings& sizes, const Model* model = nullptr);

  std::shared_ptr<const Shared> shared_;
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
  /// Pushes the rest of the signal and flushes. The outputs may be kept.
  Tensors finish(const Tensors& chunks);

  /// All that is needed to go on from here, in any stream of the same model.
  FrozenState freeze() const;
  void thaw(const FrozenState& frozen);

  /// The same through a file, which `run --save-state` and `--load-state` share. The state of another model, or of
  /// other weights, is refused.
  void save_state(const std::string& path) const;
  void load_state(const std::string& path);

 private:
  friend class Streamable;
  friend class Execution;
  StreamContext(const Streamable& streamable, std::shared_ptr<ContextSession> session);
  Stream& stream();

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tract
