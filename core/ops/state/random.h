#pragma once

#include <map>
#include "core/graph/op.h"

// Random numbers from the Philox 4x32-10 generator, drawn just as TensorFlow draws them.
namespace tract::ops {

enum class Distribution {
  /// (shape). Floats lie in [0, 1); integers take any value.
  Uniform,
  /// (shape, ..., low, high), of integers.
  UniformBetween,
  Normal,
  /// Within two standard deviations.
  TruncatedNormal,
  /// (logits [batch, classes], count).
  Categorical,
  /// (x), along its first axis.
  Shuffle,
  /// (shape, ..., alphas), where the shape ends with that of the alphas. Not from a stream.
  Gamma,
};

/// Where a generator starts.
struct Seeding {
  enum class Source {
    /// From these seeds, and each run goes on where the last one stopped. Two zeros stand for the session's seed.
    Stream,
    /// From an input of two seeds, after the op's first operands.
    SeedInput,
    /// From inputs there for the key, the counter and the algorithm.
    KeyInputs,
  };
  /// The runtimes differ in how far one run moves a stream on.
  enum class Pace { TensorFlow, LiteRt };

  Source source = Source::Stream;
  int64_t seeds[2] = {};
  /// Tells a stream from the others: the session keeps its position under this name.
  std::string name;
  Pace pace = Pace::TensorFlow;
};

OpPtr random(Distribution distribution, Type type, Seeding seeding);

/// The name of its stream, if the op draws from the session's seed. See random_seed.h.
const std::string* unseeded_stream(const Op& op);
/// The streams of such ops in the graph and its bodies, each with the second seed that it draws from.
std::map<std::string, int64_t> unseeded_streams(const Graph& graph);

/// (seeds [2]) -> (key [1], counter [2]), and the number of the algorithm if asked.
OpPtr random_key(bool with_algorithm);
inline constexpr int32_t kPhiloxAlgorithm = 1;

}  // namespace tract::ops
