#pragma once

#include <random>

#include "core/graph/graph.h"

namespace tract::test {

/// Builds a random graph that streams along the symbol S, from inputs of shape [batch, S, channels].
class RandomSignals : public GraphBuilder {
 public:
  RandomSignals(Graph& graph, uint64_t seed);

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high) { return low + int64_t(random_() % uint64_t(high - low + 1)); }

 private:
  Outlet weights(Shape shape);
  int64_t channels(Outlet x) const { return *fact(x).dim(2).integer(); }

  /// Keeps the length.
  Outlet same_length(Outlet x, int depth);
  Outlet any_length(Outlet x);
  Outlet conv(Outlet x, bool keeps_length);
  Outlet pool(Outlet x, bool keeps_length);
  Outlet transposed_conv(Outlet x);
  Outlet recurrent(Outlet x);
  Outlet submodel(Outlet x);

  std::mt19937_64 random_;
};

}  // namespace tract::test
