#pragma once

#include <array>

#include "core/kernels/attention_mask.h"
#include "core/ops/math/binary.h"

namespace tract::ops {

using kernels::AttentionMask;

/// What each use of a mask but `Keep` computes.
inline constexpr std::array kMaskFunctions = {BinaryFn::Add, BinaryFn::Sub, BinaryFn::Mul, BinaryFn::Div};

/// (query [..., Q, D], key [..., K, D], value [..., K, E], a tensor for each mask that is not causal):
/// softmax(masked(scale * query keyᵀ)) value. The leading axes broadcast, and so does each mask, against [..., Q, K].
class Attention : public Op {
 public:
  static constexpr size_t kFirstMask = 3;
  static constexpr size_t kMaxMasks = 6;

  Attention(float scale, std::vector<AttentionMask> masks, int64_t groups = 1)
      : scale(scale), masks(std::move(masks)), groups(groups) {}
  std::string name() const override { return "Attention"; }
  Attributes attributes() const override;
  void rules(Solver& s, Ports in, Ports out) const override;
  AxisMap axis_map(size_t input, const Facts& in, const Facts& out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
  Dim multiply_adds(const Facts& in, const Facts& out) const override;

  /// The same in products and element-wise ops, for inputs of known ranks. Its nodes are named under `scope`.
  Graph spelt_out(const Facts& in, const std::string& scope = {}) const;

  const float scale;
  /// In the order in which they apply.
  const std::vector<AttentionMask> masks;
  /// How many heads of the query, along axis -3, share each head of the key and the value.
  const int64_t groups;
};

}  // namespace tract::ops
