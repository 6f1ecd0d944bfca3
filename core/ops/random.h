#pragma once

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
};

/// Where a generator starts.
struct Seeding {
  enum class Source {
    /// From these seeds, and each run goes on where the last one stopped.
    Stream,
    /// From an input of two seeds, after the op's first operands.
    SeedInput,
    /// From inputs there for the key, the counter and the algorithm.
    KeyInputs,
  };
  Source source = Source::Stream;
  int64_t seeds[2] = {};
  /// Under which the session keeps a stream's position.
  std::string name;
};

OpPtr random(Distribution distribution, Type type, Seeding seeding);

/// (seeds [2]) -> (key [1], counter [2]), and the number of the algorithm if asked.
OpPtr random_key(bool with_algorithm);
inline constexpr int32_t kPhiloxAlgorithm = 1;

}  // namespace tract::ops
