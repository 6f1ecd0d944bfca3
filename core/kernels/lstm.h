#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include "core/kernels/matmul.h"

namespace tract::kernels {

class Threads;

/// The recurrence of an LSTM over a few sequences, once its inputs have been projected:
///
///     (i, f, g, o) = frame + h U + bias;  c = sigmoid(f) c + sigmoid(i) tanh(g);  h = sigmoid(o) tanh(c)
///
/// A step waits for U to arrive from the L2 cache. So the four gates of a vector of units are packed together, and
/// their arithmetic runs while the weights of the next are on their way.
class Lstm {
 public:
  /// The column at which each of i, f, g and o starts.
  using Gates = std::array<size_t, 4>;

  /// `recurrent` is [units, 4 * units], with dense rows, and `bias` has a float for each of its columns.
  Lstm(const Matrix& recurrent, const float* bias, Gates gates);

  /// Dense tensors. `h` and `c` are [sequences, units], and are updated in place.
  struct Run {
    size_t steps = 0;
    size_t sequences = 0;
    const float* frames = nullptr;  ///< [steps, sequences, 4 * units]
    float* h = nullptr;
    float* c = nullptr;
    float* history = nullptr;                                   ///< h after each step, or null
    float* scratch = nullptr;                                   ///< as large as `h`
    float cell_bound = std::numeric_limits<float>::infinity();  ///< c is kept within this of zero
  };
  void run(const Run& run, Threads* threads = nullptr) const;

  /// Some vectors of units, in one step.
  struct Step {
    const float* weights;
    Gates gates;
    size_t units;
    size_t sequences;
    const float* frame;
    const float* h;
    float* next_h;
    float* c;
    bool backwards;
    float cell_bound;
  };

 private:
  Gates gates_;
  size_t units_;
  size_t blocks_;
  /// For each vector of units, each row of U and then the bias, as four vectors.
  AlignedFloats weights_;
  void (*advance_)(const Step& step, size_t first_block, size_t end_block);
};

}  // namespace tract::kernels
