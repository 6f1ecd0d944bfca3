#include "app/cli/tolerance_options.h"

#include "tract/text.h"

namespace tract::app {
namespace {

Tolerance preset_named(const std::string& name) {
  if (name == "exact") return {0, 0};
  if (name == "close") return {1e-7, 1e-7};
  if (name == "approximate") return {1e-4, 5e-4};
  if (name == "very") return {5e-2, 1e-2};
  fail<UsageError>("use exact, close, approximate or very");
}

}  // namespace

void ToleranceOptions::declare(Flags& flags) {
  flags.group("Tolerance: |got - want| <= atol + rtol * |want|");
  flags.add("--rtol", "X", chosen.rtol, "Default: 5e-4; for f16 4e-3; for bf16 3e-2");
  flags.add("--atol", "X", chosen.atol,
            "Default: rtol / 5 times the reference's root mean square, masks and outliers aside");
  flags.add_custom("--approx", "LEVEL", "Both at once: exact, close, approximate or very",
                   [this](auto words) { preset = preset_named(words[0]); });
}

}  // namespace tract::app
