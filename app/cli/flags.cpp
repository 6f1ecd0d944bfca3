#include "app/cli/flags.h"

#include <algorithm>
#include <cmath>

#include "tract/text.h"

namespace tract::app {

int Flag::value_count() const { return values.empty() ? 0 : 1 + int(std::ranges::count(values, ' ')); }

Flag& Flags::add_custom(std::string names, std::string values, std::string help, decltype(Flag::set) set) {
  return flags_.emplace_back(Flag{std::move(names), std::move(values), std::move(help), group_, false, std::move(set)});
}

void Flags::add(std::string names, bool& target, std::string help) {
  add_custom(std::move(names), {}, std::move(help), [&target](auto) { target = true; });
}

void Flags::add(std::string names, std::string value, std::optional<std::string>& target, std::string help) {
  add_custom(std::move(names), std::move(value), std::move(help), [&target](auto words) { target = words[0]; });
}

void Flags::add(std::string names, std::string value, std::vector<std::string>& target, std::string help) {
  const auto append = [&target](auto words) { target.push_back(words[0]); };
  add_custom(std::move(names), std::move(value), std::move(help), append).is_repeatable = true;
}

void Flags::add(std::string names, std::string value, std::optional<int64_t>& target, std::string help, int64_t least) {
  add_custom(std::move(names), std::move(value), std::move(help),
             [&target, least](auto words) { target = parse_integer(words[0], least); });
}

void Flags::add(std::string names, std::string value, std::optional<double>& target, std::string help, double least) {
  add_custom(std::move(names), std::move(value), std::move(help), [&target, least](auto words) {
    target = parse_real(words[0]);
    if (!std::isfinite(*target) || target < least) fail<UsageError>("it takes a finite number of at least {}", least);
  });
}

void Flags::watch(std::string& used) {
  for (Flag& flag : flags_) {
    flag.set = [&used, name = split(flag.names, ',').back(), set = std::move(flag.set)](auto words) {
      used = name;
      set(words);
    };
  }
}

}  // namespace tract::app
