#pragma once

namespace tract::kernels {

/// One thing that attention does to its scores. Models spell their masks in several ways, which differ in what
/// becomes of a NaN and of a row that is masked all through, so each is kept as it is.
struct AttentionMask {
  enum class Use {
    Add,
    Subtract,
    Multiply,
    /// Where the mask is 0, `value` takes the score's place.
    Keep,
    /// After the softmax. It comes last.
    MultiplyWeights,
  };
  bool operator==(const AttentionMask&) const = default;

  Use use = Use::Add;
  /// A causal mask is no tensor. It uses `value` on each key that comes after the query, where the last query and
  /// the last key have one position.
  bool is_causal = false;
  float value = 0;
};

}  // namespace tract::kernels
