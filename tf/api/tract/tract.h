#pragma once

// tract as a library. Every failure is a tract::Error, whose message() names the node and the cause.

#include "core/base/error.h"
#include "core/graph/kernel.h"
#include "core/tensor/npy.h"

namespace tract {

struct ModelOptions {
  /// Tensors to cut the graph at. By default, its Placeholders or its signature's inputs.
  std::vector<std::string> inputs;
  /// By default, the nodes that nothing reads, or the signature's outputs.
  std::vector<std::string> outputs;
  std::optional<std::string> signature, tags, checkpoint;
};

struct TensorInfo {
  std::string name;
  Fact fact;
};

class Runnable;
class Streamable;
struct StreamPlan;

/// A model as it was loaded, with all that can be known of its tensors.
class Model {
 public:
  /// A GraphDef (binary or text), a SavedModel, or a checkpoint's .meta file.
  static Model load(const std::string& path, const ModelOptions& options = {});

  /// Replaces what the file says of an input: `Fact(Type::F32, Dims{Dim::symbol("N"), 28, 28, 1})`.
  Model& set_input(const std::string& name, Fact fact);

  /// In the order in which runs take and give them.
  std::vector<TensorInfo> inputs() const;
  std::vector<TensorInfo> outputs() const;

  Runnable optimise() const;
  /// To stream along `symbol`, `frames` at a time. The inputs' other dims must be fixed.
  Streamable pulse(int64_t frames, const std::string& symbol = "S") const;

 private:
  Graph analysed() const;
  Graph decluttered() const;

  std::shared_ptr<const Graph> graph_;
};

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
