#pragma once

// The names and traits of the rows of element_table.h.

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace tract::kernels {

/// In a fused program, truth is 1 and falsehood 0; as a condition, anything but 0 is true.
enum class ElementFn : uint8_t {
#define TRACT_UNARY(name, ...) name,
#define TRACT_BINARY(name, ...) name,
#define TRACT_STEP(name, ...) name,
#include "core/kernels/element_table.h"
};

namespace element_traits {

// The types that a function takes.
inline constexpr unsigned kFloats = 1 << 0, kComplex = 1 << 1, kIntegers = 1 << 2, kBooleans = 1 << 3,
                          kStrings = 1 << 4;
inline constexpr unsigned kReals = kFloats | kIntegers, kInexact = kFloats | kComplex, kNumbers = kReals | kComplex;

/// Its result is a boolean.
inline constexpr unsigned kPredicate = 1 << 5;
/// It never rounds.
inline constexpr unsigned kExact = 1 << 6;
/// IEEE 754 fixes its result to the last bit.
inline constexpr unsigned kCorrectlyRounded = 1 << 7;
/// Some integers are an error as its second operand: a divisor of zero, a negative exponent.
inline constexpr unsigned kRefusesSomeIntegers = 1 << 8;
/// In its vector form, moving the operands costs more than the arithmetic.
inline constexpr unsigned kLight = 1 << 9;

struct Row {
  int arity;
  unsigned traits;
};

inline constexpr Row kRows[] = {
#define TRACT_UNARY(name, traits, ...) {1, traits},
#define TRACT_BINARY(name, traits, ...) {2, traits},
#define TRACT_STEP(name, arity, traits, ...) {arity, traits},
#include "core/kernels/element_table.h"
};

}  // namespace element_traits

inline constexpr size_t kElementFnCount = std::extent_v<decltype(element_traits::kRows)>;

constexpr int arity(ElementFn fn) { return element_traits::kRows[static_cast<size_t>(fn)].arity; }

/// Whether its row has any of these traits.
constexpr bool has_trait(ElementFn fn, unsigned traits) {
  return (element_traits::kRows[static_cast<size_t>(fn)].traits & traits) != 0;
}

constexpr bool is_light(ElementFn fn) { return has_trait(fn, element_traits::kLight); }

/// Calls `visit` with `fn` as a `std::integral_constant`. Unlike a table of pointers, it adds no relocation to
/// start-up.
template <class Visit>
auto visit_row(ElementFn fn, Visit visit) {
  switch (fn) {
#define TRACT_STEP(name, ...) \
  case ElementFn::name:       \
    return visit(std::integral_constant<ElementFn, ElementFn::name>());
#define TRACT_UNARY TRACT_STEP
#define TRACT_BINARY TRACT_STEP
#include "core/kernels/element_table.h"
  }
  __builtin_unreachable();
}

/// A value in the type whose sums and products wrap instead of overflowing.
template <class T>
constexpr auto wrapping(T x) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(x);
  } else {
    return x;
  }
}

}  // namespace tract::kernels
