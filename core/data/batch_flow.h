#pragma once

#include "core/graph/graph.h"

namespace tract {

/// Whether a graph gives each sample of a batch the result that it would have alone.
struct BatchFlow {
  enum class Verdict {
    /// Each op says so, and each output has a row for each sample.
    Separate,
    /// Some op does not say.
    Unknown,
    /// Some output depends on several samples, or on none.
    Mixed,
  };

  Verdict verdict = Verdict::Separate;
  /// Unless they are separate, the first reason why not.
  std::string reason;
};

/// For an analysed graph, in which `symbol` is the first dim of the inputs that hold samples, and of no other.
BatchFlow trace_batch(const Graph& graph, const std::string& symbol);

}  // namespace tract
