// Dims as users read and type them.
#include <cctype>
#include <charconv>

#include "core/base/error.h"
#include "core/facts/polynomial.h"

namespace tract {
namespace {

std::string operand_text(const Dim& dim) {
  const std::string text = dim.to_string();
  return text.find_first_of("+-*/") == std::string::npos ? text : "(" + text + ")";
}

std::string atom_text(const Atom& atom) {
  if (atom.kind == Atom::Kind::Symbol) return atom.symbol;
  if (atom.kind == Atom::Kind::FloorDiv) return operand_text(atom.left) + "/" + operand_text(atom.right);
  if (atom.kind == Atom::Kind::Stretch)
    return fmt::format("broadcast({},{})/{}", atom.left.to_string(), atom.right.to_string(), operand_text(atom.left));
  const char* function = atom.kind == Atom::Kind::Min ? "min" : atom.kind == Atom::Kind::Max ? "max" : "broadcast";
  return fmt::format("{}({},{})", function, atom.left.to_string(), atom.right.to_string());
}

// Without its sign.
std::string term_text(const Monomial& term, bool is_first) {
  const uint64_t weight = term.coefficient < 0 ? -uint64_t(term.coefficient) : term.coefficient;
  const bool is_bare = term.factors.size() == 1 && (term.coefficient == 1 || (weight == 1 && !is_first));
  std::string text;
  for (const Atom& atom : term.factors) {
    const bool needs_brackets = (atom.kind == Atom::Kind::FloorDiv || atom.kind == Atom::Kind::Stretch) && !is_bare;
    text += (text.empty() ? "" : "*") + (needs_brackets ? "(" + atom_text(atom) + ")" : atom_text(atom));
  }
  return weight == 1 ? text : fmt::format("{}*{}", text, weight);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Dim parse() {
    Dim dim = sum();
    if (peek() != '\0') expected("an operator");
    return dim;
  }

 private:
  [[noreturn]] void expected(std::string_view what) const {
    fail<UsageError>("cannot parse the dim '{}': expected {} {}", whole_, what,
                     rest_.empty() ? "at its end" : fmt::format("before '{}'", rest_));
  }

  unsigned char peek() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.empty() ? '\0' : rest_[0];
  }

  bool take(char letter) {
    if (peek() != letter) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Dim sum_before(char closer) {
    Dim dim = sum();
    if (!take(closer)) expected(fmt::format("'{}'", closer));
    return dim;
  }

  Dim sum() {
    Dim dim = product();
    while (peek() == '+' || peek() == '-') dim = take('+') ? dim + product() : (take('-'), dim - product());
    return dim;
  }

  Dim product() {
    Dim dim = factor();
    while (peek() == '*' || peek() == '/') dim = take('*') ? dim * factor() : (take('/'), dim / factor());
    return dim;
  }

  Dim factor() {
    if (take('-')) return -factor();
    if (take('(')) return sum_before(')');
    if (take('?')) return {};
    if (std::isdigit(peek())) {
      int64_t value = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
      if (error != std::errc{}) expected("a smaller number");
      rest_.remove_prefix(end - rest_.data());
      return value;
    }
    std::string name;
    for (; !rest_.empty() && (std::isalnum(uint8_t(rest_[0])) || rest_[0] == '_'); rest_.remove_prefix(1))
      name += rest_[0];
    if (name.empty()) expected("a number or a symbol");
    if (name == "_") return {};
    if ((name != "min" && name != "max" && name != "broadcast") || !take('(')) return Dim::symbol(name);
    const Dim a = sum_before(','), b = sum_before(')');
    return name == "min" ? min(a, b) : name == "max" ? max(a, b) : broadcast(a, b);
  }

  std::string_view whole_, rest_;
};

}  // namespace

Dim Dim::parse(std::string_view text) {
  constexpr size_t kLongest = 4096;  // which also bounds the parser's depth
  if (text.size() > kLongest) fail<UsageError>("a dim is longer than {} characters", kLongest);
  return Parser(text).parse();
}

std::string Dim::to_string() const {
  if (!expression_) return known_ ? std::to_string(value_) : "?";
  const auto& [constant, terms, size] = *expression_;
  // S/2-1 reads better as (S-2)/2, which shows the window that made it.
  const Atom& first = terms[0].factors[0];
  if (constant != 0 && terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1 &&
      first.kind == Atom::Kind::FloorDiv && first.right.integer()) {
    return atom_text({Atom::Kind::FloorDiv, {}, first.left + first.right * constant, first.right});
  }
  std::string text;
  for (const bool positive : {true, false}) {
    for (const Monomial& term : terms) {
      if ((term.coefficient > 0) != positive) continue;
      const bool is_first = text.empty();
      text += (!positive ? "-" : is_first ? "" : "+") + term_text(term, is_first);
    }
  }
  return constant == 0 ? text : fmt::format("{}{:+}", text, constant);
}

std::string to_string(std::span<const Dim> dims) {
  std::string text = "[";
  for (size_t i = 0; i < dims.size(); ++i) text += (i ? "," : "") + dims[i].to_string();
  return text + "]";
}

}  // namespace tract
