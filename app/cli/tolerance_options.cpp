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

double parse_within(const std::string& text, double least, double most) {
  const double value = parse_real(text);
  if (!(value >= least && value <= most)) fail<UsageError>("it takes a number from {} to {}", least, most);
  return value;
}

double parse_percent(std::string text) {
  if (text.ends_with('%')) text.pop_back();
  return parse_within(text, 0, 100);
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

void ToleranceOptions::declare_gates(Flags& flags) {
  flags.group("Gates for lossy models, on each output as a whole");
  flags.add_custom("--min-cosine", "X", "The least cosine with the reference, such as 0.999",
                   [this](auto words) { chosen.gates.min_cosine = parse_within(words[0], -1, 1); });
  flags.add("--min-sqnr", "DB", chosen.gates.min_sqnr, "The least signal-to-noise ratio, in decibels, such as 30");
  flags.add_custom("--max-outliers", "PCT", "The largest share of elements past the tolerance",
                   [this](auto words) { chosen.gates.max_outliers_percent = parse_percent(words[0]); });
  flags.add_custom("--min-agreement", "PCT", "The least share of rows that pick the reference's class",
                   [this](auto words) { chosen.gates.min_agreement_percent = parse_percent(words[0]); });
  flags.add("--agreement-top", "K", top_k, "A row agrees if that class is among its best K; default 1", 1);
}

Tolerance ToleranceOptions::tolerance() const {
  if (top_k && !chosen.gates.min_agreement_percent) fail<UsageError>("--agreement-top needs --min-agreement");
  Tolerance merged{chosen.atol ? chosen.atol : preset.atol, chosen.rtol ? chosen.rtol : preset.rtol, chosen.gates};
  merged.gates.top_k = top_k.value_or(1);
  return merged;
}

}  // namespace tract::app
