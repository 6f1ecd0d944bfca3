#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/graph/op.h"
#include "core/kernels/threads.h"

namespace tract {

struct Node;
struct PlanOptions;

/// State as a value: plain tensors under the user's names.
using FrozenState = std::map<std::string, Tensor>;

/// Sees every step of a run. The steps of a nested graph come between `before` and `after` of their holder.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual void before(const Node& node) = 0;
  /// The tensors are valid only during the call.
  virtual void after(const Node& node, const Tensors& in, const Tensors& out) = 0;
};

/// What all the plans of one caller share, nested ones included. One thread uses it at a time.
struct Session {
  explicit Session(int thread_count = 1);
  ~Session();

  kernels::Threads threads;
  /// Assigned variables and other resources, which last from run to run.
  FrozenState variables;
  int64_t max_iterations;
  Observer* observer = nullptr;
};

/// What one kernel keeps between runs, or just reuses.
class KernelState {
 public:
  virtual ~KernelState();
  /// `key` is unique to the node. Entries go under it, or under names that start with `key + "/"`.
  virtual void freeze(const std::string& key, FrozenState& frozen) const;
  virtual void thaw(const std::string& key, const FrozenState& frozen);
};

/// One execution of a kernel. `out` follows the rules of `Op::eval`. To keep a tensor, take `owned()`.
struct Call {
  const Tensors& in;
  Tensors& out;
  /// `Kernel::scratch_bytes` of memory, aligned to 64, that holds nothing from earlier calls.
  std::byte* scratch;
  KernelState* state;
  Session& session;
};

/// An op made ready for fixed shapes. Immutable: many threads may run it at once.
class Kernel {
 public:
  virtual ~Kernel();
  /// Should allocate nothing.
  virtual void run(const Call& call) const = 0;
  virtual size_t scratch_bytes(int /*threads*/) const { return 0; }
  virtual std::unique_ptr<KernelState> make_state(Session& session) const;
  /// Whether the first output may lie on that input, if they are of one size and nothing reads the input later.
  virtual bool may_overwrite(size_t /*input*/) const { return false; }
};

/// Packed weights, which all the plans of a model share. Safe to use from several threads.
class WeightCache {
 public:
  WeightCache();
  ~WeightCache();

  /// What `pack` made of `source` for this `layout`; it is called the first time only. `layout` must name all else
  /// that the result depends on.
  template <class T, class Pack>
  std::shared_ptr<const T> get(const Tensor& source, const std::string& layout, Pack pack) {
    return std::static_pointer_cast<const T>(find(source, layout, [&] { return std::shared_ptr<const void>(pack()); }));
  }

 private:
  struct Entries;
  std::shared_ptr<const void> find(const Tensor& source, const std::string& layout,
                                   FunctionRef<std::shared_ptr<const void>()> pack);
  std::unique_ptr<Entries> entries_;
};

/// What `Op::prepare` works from. Every input has a fixed shape, and the constant ones have their values.
/// So has every output, unless only running the op can tell its shape.
struct Preparation {
  const Facts& in;
  const Facts& out;
  WeightCache& weights;
  /// For the plans of bodies. See plan.h.
  const PlanOptions& options;
};

}  // namespace tract
