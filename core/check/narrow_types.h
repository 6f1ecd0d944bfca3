#pragma once

#include "core/model/model.h"

namespace tract {

/// The real numbers that a quantised tensor can hold: (integer - zero_point) * scale.
struct QuantisedRange {
  /// For an 8-bit or 16-bit tensor with one constant scale, by the file's word or by the ops around it.
  static std::optional<QuantisedRange> of(const Model& model, TensorId id, Outlet outlet);

  double low() const;
  double high() const;
  /// In f32.
  Tensor to_real(const Tensor& integers) const;
  Tensor from_real(const Tensor& reals) const;
  /// What is left of real numbers once they have been stored.
  Tensor rounded(const Tensor& reals) const { return to_real(from_real(reals)); }
  /// Adds the node that does `to_real` to a graph.
  Outlet add_dequantize(Graph& graph, Outlet integers) const;
  bool operator==(const QuantisedRange&) const = default;

  Type type;
  float scale;
  int64_t zero_point;
};

/// The narrowest numbers that a model computes with, or keeps its weights in.
enum class Narrowness { None, Half, Integer };

/// Of an analysed model, when it is run with these options.
Narrowness narrowness_of(const Model& model, const RunOptions& run);

}  // namespace tract
