#pragma once

#include "core/graph/kernel.h"
#include "core/model/options.h"

namespace tract {

/// The session of a `Context` or a `StreamContext`, with the options that hold while it runs.
struct ContextSession : Session {
  ContextSession(RunOptions chosen, int thread_count);

  /// For `start`. What `chosen` leaves open is as in `defaults`, and there is one thread unless either says otherwise.
  static std::shared_ptr<ContextSession> start(const RunOptions& chosen, const RunOptions& defaults);

  const RunOptions options;
};

}  // namespace tract
