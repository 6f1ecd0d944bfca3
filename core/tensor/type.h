#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tract {

/// The type of a tensor's elements. A `Variant` element is a handle on a list or a resource.
enum class Type : uint8_t {
  // clang-format off
  Bool, F16, BF16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64,
  QI8, QI16, QI32, QU8, QU16, C64, C128, String, Variant
  // clang-format on
};

/// "f32", "qu8", "string".
std::string_view name_of(Type type);
std::optional<Type> parse_type(std::string_view name);
size_t size_of(Type type);

/// The plain integer type that holds a quantised one; any other type itself.
Type storage_of(Type type);

constexpr bool is_float(Type type) { return type >= Type::F16 && type <= Type::F64; }
constexpr bool is_integer(Type type) { return type >= Type::I8 && type <= Type::U64; }
constexpr bool is_unsigned(Type type) { return type >= Type::U8 && type <= Type::U64; }
constexpr bool is_quantised(Type type) { return type >= Type::QI8 && type <= Type::QU16; }
constexpr bool is_complex(Type type) { return type == Type::C64 || type == Type::C128; }
/// Whether arithmetic on it rounds.
constexpr bool is_inexact(Type type) { return is_float(type) || is_complex(type); }
constexpr bool is_real(Type type) { return type >= Type::F16 && type <= Type::QU16; }
constexpr bool is_number(Type type) { return type >= Type::F16 && type <= Type::C128; }
/// Whether elements can be moved as bytes.
constexpr bool is_plain(Type type) { return type < Type::String; }

}  // namespace tract
