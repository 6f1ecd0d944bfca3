#include "app/cli/assertion_flags.h"

#include <algorithm>

namespace tract::app {

void declare_flags(Flags& flags, Assertions& assertions) {
  const auto add = [&](const char* name, const char* values, const char* help, decltype(Flag::set) set) {
    flags.add_custom(name, values, help, std::move(set)).is_repeatable = true;
  };
  flags.group("Assertions");
  add("--assert-op-count", "OP N", "The graph at the chosen stage has N nodes of this op; * is a wildcard",
      [&assertions](auto words) { assertions.op_counts.emplace_back(words[0], parse_integer(words[1], 0)); });
  add("--assert-op-only", "A,B*", "It has no other ops, inputs and constants aside", [&assertions](auto words) {
    std::ranges::copy(split(words[0], ','), std::back_inserter(assertions.allowed_ops));
  });
  add("--assert-output-fact", "SPEC", "An output has this shape and type, written as for -i",
      [&assertions](auto words) {
        if (assertions.output_facts.emplace_back(parse_input_spec(words[0])).file)
          fail_with_hint<UsageError>("it takes no file", "check values with 'run --assert-output-bundle'");
      });
}

}  // namespace tract::app
