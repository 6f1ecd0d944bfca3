#pragma once

#include "app/cli/flags.h"
#include "tract/check.h"

namespace tract::app {

struct ToleranceOptions {
  void declare(Flags& flags);
  bool is_given() const { return chosen.atol || chosen.rtol || preset.atol; }
  /// `--atol` and `--rtol` each override `--approx`.
  Tolerance tolerance() const {
    return {chosen.atol ? chosen.atol : preset.atol, chosen.rtol ? chosen.rtol : preset.rtol};
  }

  Tolerance chosen, preset;
};

}  // namespace tract::app
