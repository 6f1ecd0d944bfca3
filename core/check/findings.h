#pragma once

#include "core/check/layer_errors.h"
#include "core/check/piece.h"
#include "core/check/verdict.h"

namespace tract {

/// What a comparison gathers over all its samples, beside their verdicts.
struct Findings {
  Findings(bool keeps_distributions, bool wants_pieces) : layers(keeps_distributions), wants_pieces(wants_pieces) {}

  /// Only the first failing sample is cut into pieces.
  bool needs_pieces() const { return wants_pieces && pieces.empty(); }

  LayerErrors layers;
  std::optional<PairedShare> paired;
  const bool wants_pieces;
  /// Parts of the model that should fail by themselves, the smallest first; and the same of another model.
  std::vector<Piece> pieces, other_pieces;
};

}  // namespace tract
