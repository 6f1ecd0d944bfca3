#pragma once

#include "core/model/runnable.h"

namespace tract {

/// Lends contexts of one model to callers on any threads. It starts as many as run at once, unless the model
/// `has_state`: then the callers take turns with one, so that each run sees what the last one left.
class ContextPool {
  struct Idle;
  struct GiveBack {
    void operator()(Context* context) const;
    Idle* idle;
  };

 public:
  /// A context, and the outputs of its runs, for as long as this lives. The pool must outlive it.
  using Loan = std::unique_ptr<Context, GiveBack>;

  explicit ContextPool(Runnable runnable);
  ContextPool(ContextPool&&) noexcept;
  ~ContextPool();

  Loan borrow() const;

 private:
  Runnable runnable_;
  bool has_state_;
  std::unique_ptr<Idle> idle_;
};

}  // namespace tract
