#pragma once

namespace tract::kernels {

/// One thing that attention does to its scores. Models spell their masks in several ways, which differ in what
/// becomes of a NaN and of a row that is masked all through, so each is kept as it is.
struct AttentionMask {
  enum class Use {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Where the mask is 0, `value` takes the score's place.
    Keep,
  };
  bool operator==(const AttentionMask&) const = default;
  /// The element of a mask that leaves a score as it is.
  float neutral_value() const { return use == Use::Add || use == Use::Subtract ? 0 : 1; }

  Use use = Use::Add;
  /// A causal mask is no tensor. It uses `value` on each key that comes after the query, where the last query and
  /// the last key have one position.
  bool is_causal = false;
  float value = 0;
  /// It follows the softmax, and comes last. It multiplies, or keeps with a `value` of 0.
  bool is_on_weights = false;
};

}  // namespace tract::kernels
