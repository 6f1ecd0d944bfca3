#include "core/base/parse.h"

#include <charconv>

#include "core/base/error.h"

namespace tract {
namespace {

template <class T>
T parse_number(std::string_view text, const char* what) {
  T value{};
  const auto [end, error] = std::from_chars(text.data() + text.starts_with('+'), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) fail<UsageError>("'{}' is not {}", text, what);
  return value;
}

}  // namespace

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

}  // namespace tract
