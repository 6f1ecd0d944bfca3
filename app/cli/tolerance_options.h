#pragma once

#include "app/cli/flags.h"
#include "tract/check.h"

namespace tract::app {

struct ToleranceOptions {
  void declare(Flags& flags);
  /// Adds the gates for lossy models.
  void declare_gates(Flags& flags);
  bool is_given() const { return chosen.atol || chosen.rtol || preset.atol || chosen.gates.any() || top_k; }
  /// `--atol` and `--rtol` each override `--approx`.
  Tolerance tolerance() const;

  Tolerance chosen, preset;
  std::optional<int64_t> top_k;
};

}  // namespace tract::app
