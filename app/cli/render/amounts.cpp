#include "app/cli/render/amounts.h"

#include <cmath>

#include "tract/inspect.h"
#include "tract/text.h"

namespace tract::app {

std::string count_text(double number) {
  if (number < 10'000) return fmt::format("{}", number);
  int unit = 0;
  for (; number >= 999.5 && unit < 6; ++unit) number /= 1000;
  return fmt::format("{:.3g}{}", number, " kMGTPE"[unit]);
}

std::string grouped(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = ptrdiff_t(text.size()) - 3; at > (number < 0); at -= 3) text.insert(size_t(at), ",");
  return text;
}

std::string amount_text(const Dim& amount) { return describe_amount(amount, count_text); }

std::string bytes_text(const Dim& bytes) { return describe_amount(bytes, describe_bytes); }

std::string describe_seconds(double seconds) {
  const auto scaled = [](double value, const char* unit) {
    return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, unit);
  };
  if (seconds >= 1) return scaled(seconds, "s");
  return seconds >= 1e-3 ? scaled(seconds * 1e3, "ms") : scaled(seconds * 1e6, "µs");
}

}  // namespace tract::app
