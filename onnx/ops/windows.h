#pragma once

#include "core/ops/nn/pool.h"
#include "onnx/import/import.h"

// ONNX has its channels first and core ops have them last, so a windowed op lies between two transposes.
namespace tract::onnx {

Term channels_last(const Term& x, size_t spatial_rank);
Term channels_first(const Term& x, size_t spatial_rank);

enum class AutoPad { NotSet, Valid, SameUpper, SameLower };

/// The attributes that all windowed ops share.
struct WindowAttributes {
  WindowAttributes(const Attrs& attrs, size_t spatial_rank);

  bool is_same() const { return auto_pad >= AutoPad::SameUpper; }
  /// Shares out the whole padding of an axis.
  void split_padding(size_t axis, int64_t total);
  /// Puts amounts in the place of SAME. `x` has its channels last.
  void spell_out_padding(const Term& x, const Ints& kernel);

  /// It is `same` only for SAME_UPPER.
  ops::Window window;
  AutoPad auto_pad;
};

/// Margins for `padded`, on the spatial axes of a tensor with its channels last.
std::vector<Operand> spatial_margins(const Ints& before, const Ints& after);

/// The operands of a convolution as core ops take them.
struct Convolution {
  /// Both have ONNX's layout.
  Convolution(const Import& node, const Term& input, const Term& weights);

  /// Values for each output channel, in the shape that broadcasts to `filter`.
  Term for_filter(const Term& values) const;
  /// Adds the bias, and puts the channels first.
  Term finish(const Term& y, const std::optional<Term>& bias) const;

  size_t spatial_rank;
  int64_t groups;
  bool is_depthwise;
  Term x, filter;
  OpPtr op;
};

/// The node's pooling of `x`. Both it and the result have their channels last.
Term pooled(const Import& node, const Term& x, ops::PoolFn fn);

}  // namespace tract::onnx
