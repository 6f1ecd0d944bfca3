#include "app/flags.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/error.h"

namespace tract::app {
namespace {

template <class T>
T parse_number(std::string_view text, const char* what) {
  T value{};
  const auto [end, error] = std::from_chars(text.data() + text.starts_with('+'), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) fail<UsageError>("'{}' is not {}", text, what);
  return value;
}

}  // namespace

int Flag::value_count() const { return values.empty() ? 0 : 1 + int(std::ranges::count(values, ' ')); }

bool Flag::is_named(std::string_view name) const {
  for (std::string_view rest = names;; rest.remove_prefix(rest.find(',') + 1)) {
    if (rest.substr(0, rest.find(',')) == name) return true;
    if (rest.find(',') == std::string_view::npos) return false;
  }
}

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

int64_t parse_integer(std::string_view text, int64_t least) {
  const auto value = parse_number<int64_t>(text, "an integer");
  if (value < least) fail<UsageError>("{} is less than {}", value, least);
  return value;
}

double parse_real(std::string_view text) { return parse_number<double>(text, "a number"); }

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

}  // namespace tract::app
