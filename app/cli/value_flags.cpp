#include "app/cli/value_flags.h"

#include <cmath>

namespace tract::app {
namespace {

ValueOptions::Range parse_range(const std::string& text) {
  const size_t equals = text.rfind('='), dots = text.find("..", equals + 1);
  if (dots == std::string::npos) fail<UsageError>("'{}' is not of the form [name=]LO..HI", text);
  ValueOptions::Range range{equals == std::string::npos ? "" : text.substr(0, equals),
                            parse_real(text.substr(equals + 1, dots - equals - 1)), parse_real(text.substr(dots + 2))};
  if (!std::isfinite(range.high - range.low) || range.low > range.high)
    fail<UsageError>("the range '{}' is empty", text);
  return range;
}

}  // namespace

void declare_flags(Flags& flags, ValueFlags& values) {
  flags.group("Input values");
  flags.add("--input-from-npz,--input-from-bundle", "FILE", values.bundle,
            "Feed inputs from an .npz; keys turn_N/name give successive runs");
  flags.add("-R,--allow-random-input", values.allow_random, "Draw the inputs that have no value");
  flags.add_custom("--seed", "N", "Of drawn inputs (default 0) and of unseeded random ops (default: a fresh one)",
                   [&values](auto words) {
                     values.seed = parse_integer(words[0], 0);
                     if (!values.has_separate_op_seed) values.op_seed = values.seed;
                   });
  flags.add_custom("--op-seed", "N", "Of unseeded random ops alone", [&values](auto words) {
    values.op_seed = parse_integer(words[0], 0);
    values.has_separate_op_seed = true;
  });
  const auto add_range = [&values](auto words) { values.ranges.push_back(parse_range(words[0])); };
  flags
      .add_custom("--random-range", "[NAME=]LO..HI",
                  "Default: floats in -1..1, ids within what they index, masks all ones", add_range)
      .is_repeatable = true;
}

}  // namespace tract::app
