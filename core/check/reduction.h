#pragma once

#include "core/check/piece.h"
#include "core/tensor/closeness.h"

namespace tract {

/// A piece of a model as a file of its own, which has been read back, run and seen to fail.
struct Reduction {
  /// Takes the first of the pieces that still fails once it is written in `format`. It is an Error if none does.
  static Reduction of(std::span<const Piece> pieces, const Format& format, const RunOptions& run,
                      const Tolerance& tolerance);

  /// Creates the folder, and writes `kFileNames` into it.
  void write(const std::string& folder) const;

  /// The model, its inputs, and the inputs with the expected output.
  static constexpr std::array<const char*, 3> kFileNames = {"model.pb", "inputs.npz", "reference.npz"};

  std::string model_bytes;
  std::vector<NamedTensor> inputs;
  NamedTensor expected;
  /// The original's nodes whose work it does.
  std::vector<Origin> nodes;
};

}  // namespace tract
