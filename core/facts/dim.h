#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tract {

/// Sizes for symbols.
using Bindings = std::map<std::string, int64_t>;

struct Polynomial;

/// A size or a small integer: a number, an expression over symbols, or unknown.
/// Expressions are in canonical form. Symbols are never negative. Arithmetic on an unknown gives an unknown.
class Dim {
 public:
  /// Unknown.
  Dim() = default;
  Dim(int64_t value) : value_(value), known_(true) {}
  explicit Dim(Polynomial polynomial);
  static Dim symbol(std::string name);
  /// "12", "_", "2*S+1", "(S-2)/2", "max(N,1)". Bad text is a UsageError.
  static Dim parse(std::string_view text);

  bool is_known() const { return known_; }
  bool is_symbolic() const { return expression_ != nullptr; }
  std::optional<int64_t> integer() const { return known_ && !expression_ ? std::optional(value_) : std::nullopt; }
  /// Null unless symbolic. See polynomial.h.
  const Polynomial* expression() const { return expression_.get(); }

  /// The same canonical form. Two unknowns are the same form; `same_size` is the test that proves equality.
  bool operator==(const Dim& other) const {
    return known_ == other.known_ && value_ == other.value_ && (expression_ == other.expression_ || has_form_of(other));
  }

  /// Bounds that hold for all sizes of the symbols.
  bool is_at_least(int64_t bound) const;
  bool is_at_most(int64_t bound) const;

  std::vector<std::string> symbols() const;
  Dim substitute(const std::string& symbol, const Dim& by) const;
  Dim bind(const Bindings& bindings) const;

  /// "?" if unknown.
  std::string to_string() const;

 private:
  bool has_form_of(const Dim& other) const;

  int64_t value_ = 0;
  bool known_ = false;
  std::shared_ptr<const Polynomial> expression_;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
/// Division and remainder round towards minus infinity.
Dim operator/(const Dim& a, const Dim& b);
Dim operator%(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
/// The size that two sizes broadcast to, given that they do.
Dim broadcast(const Dim& a, const Dim& b);

inline bool same_size(const Dim& a, const Dim& b) { return a.is_known() && a == b; }
/// Whether no sizes of the symbols make the two equal.
bool always_differ(const Dim& a, const Dim& b);

using Dims = std::vector<Dim>;

Dims to_dims(std::span<const int64_t> ints);
/// Nothing unless every dim is an integer.
std::optional<std::vector<int64_t>> to_ints(std::span<const Dim> dims);
bool same_sizes(std::span<const Dim> a, std::span<const Dim> b);
Dim product(std::span<const Dim> dims);
/// "[N,28,?]".
std::string to_string(std::span<const Dim> dims);

}  // namespace tract

extern template class std::vector<tract::Dim>;
