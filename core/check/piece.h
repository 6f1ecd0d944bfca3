#pragma once

#include <functional>

#include "core/check/narrow_types.h"

namespace tract {

/// The part of a model between some of its tensors and a later one, with values for both ends.
struct Piece {
  /// A tensor at which the piece starts, if it needs it.
  struct Start {
    std::string name;
    Outlet outlet;
    std::function<Tensor()> value;
  };

  /// Cuts an analysed model that was run on `model_inputs`. The piece reaches back to `starts`, or else to the inputs.
  Piece(Model whole, const Tensors& model_inputs, const std::vector<Start>& starts, const NamedOutlet& end,
        Tensor expected);

  /// For an output that is quantised, while `expected` holds real numbers.
  void dequantise_output(const QuantisedRange& range);

  std::shared_ptr<const Model> model;
  /// Analysed, with fixed shapes. It has one output.
  Graph graph;
  Tensors inputs;
  /// What the reference has for the output.
  Tensor expected;
  /// The file's nodes in it that depend on an input, in running order.
  std::vector<Origin> nodes;
};

}  // namespace tract
