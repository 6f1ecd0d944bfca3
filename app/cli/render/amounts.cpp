#include "app/cli/render/amounts.h"

#include <cmath>

#include "tract/text.h"
#include "tract/tract.h"

namespace tract::app {
namespace {

std::string scaled_text(double number) {
  if (number < 10'000) return fmt::format("{}", number);
  int unit = 0;
  for (; number >= 999.5 && unit < 6; ++unit) number /= 1000;
  return fmt::format("{:.3g}{}", number, " kMGTPE"[unit]);
}

// With each coefficient in the given units.
std::string polynomial_text(const Dim& amount, std::string (*in_units)(double)) {
  if (!amount.is_known()) return "?";
  const Polynomial polynomial = to_polynomial(amount);
  std::string text;
  const auto add = [&](int64_t coefficient, const std::string& factors) {
    text += text.empty() ? (coefficient < 0 ? "-" : "") : coefficient < 0 ? " - " : " + ";
    text += in_units(std::abs(double(coefficient))) + factors;
  };
  for (const Monomial& term : polynomial.terms) {
    const std::string factors = Dim(Polynomial{0, {{1, term.factors}}}).to_string();
    const bool needs_brackets = term.factors.size() == 1 && term.factors[0].kind == Atom::Kind::FloorDiv;
    add(term.coefficient, needs_brackets && !factors.starts_with("((") ? "*(" + factors + ")" : "*" + factors);
  }
  if (polynomial.constant != 0 || text.empty()) add(polynomial.constant, {});
  return text;
}

}  // namespace

std::string grouped(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = ptrdiff_t(text.size()) - 3; at > (number < 0); at -= 3) text.insert(size_t(at), ",");
  return text;
}

std::string amount_text(const Dim& amount) { return polynomial_text(amount, scaled_text); }

std::string bytes_text(const Dim& bytes) { return polynomial_text(bytes, describe_bytes); }

std::string describe_seconds(double seconds) {
  const auto scaled = [](double value, const char* unit) {
    return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, unit);
  };
  if (seconds >= 1) return scaled(seconds, "s");
  return seconds >= 1e-3 ? scaled(seconds * 1e3, "ms") : scaled(seconds * 1e6, "µs");
}

}  // namespace tract::app
