#pragma once

#include "core/graph/graph.h"

namespace tract {

/// Dims of the inputs that a model's author most likely meant to be equal, though the graph does not require it: those
/// that only broadcast against each other, such as the batch of the ids and that of their mask. It is for advice and
/// for choosing sizes, and never for facts.
class EqualDims {
 public:
  /// Equates nothing.
  EqualDims() = default;
  /// For an analysed graph. The `given` symbols keep their sizes.
  explicit EqualDims(const Graph& graph, const Bindings& given = {});

  bool empty() const { return replacements_.empty(); }
  /// With one name for the dims that are equal.
  Dim merged(Dim dim) const;
  Fact merged(Fact fact) const;

 private:
  void add_from(const Dim& dim);
  bool equate(const Dim& symbol, const Dim& other);

  Bindings given_;
  /// The first axis of an input that each symbol stands on.
  std::map<std::string, int> axes_;
  std::vector<std::pair<std::string, Dim>> replacements_;
};

}  // namespace tract
