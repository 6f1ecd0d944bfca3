#pragma once

#include "tf/keras/layers/parts.h"

namespace tract::keras {

/// A recurrent cell with its weights, ready for `ops::recur`.
struct Cell {
  /// The inputs' share of the gates, [time, batch, ..., gates * units].
  Outlet frames;
  int64_t units = 0;
  size_t states = 1;
  Outlets weights;
  std::function<Outlets(Builder&, Outlet frame, const Outlets& states, const Outlets& weights)> step;
};

/// `call` is of a cell, or of a layer that has a cell's options. `x` is [time, batch, ..., channels].
Cell read_cell(LayerCall& call, Outlet x);

}  // namespace tract::keras
