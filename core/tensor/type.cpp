#include "core/tensor/type.h"

#include <array>

#include "core/tensor/tensor.h"

namespace tract {
namespace {

struct Row {
  std::string_view name;
  size_t size;
};

// In the order of the enumeration.
constexpr std::array<Row, size_t(Type::Variant) + 1> kRows = {{
    // clang-format off
    {"bool", 1}, {"f16", 2}, {"bf16", 2}, {"f32", 4}, {"f64", 8},
    {"i8", 1}, {"i16", 2}, {"i32", 4}, {"i64", 8}, {"u8", 1}, {"u16", 2}, {"u32", 4}, {"u64", 8},
    {"qi8", 1}, {"qi16", 2}, {"qi32", 4}, {"qu8", 1}, {"qu16", 2}, {"c64", 8}, {"c128", 16},
    {"string", sizeof(std::string)}, {"variant", sizeof(Handle)},
    // clang-format on
}};

}  // namespace

std::string_view name_of(Type type) { return kRows[size_t(type)].name; }

size_t size_of(Type type) { return kRows[size_t(type)].size; }

std::optional<Type> parse_type(std::string_view name) {
  for (size_t i = 0; i < size_t(Type::Variant); ++i) {
    if (kRows[i].name == name) return Type(i);
  }
  return std::nullopt;
}

Type storage_of(Type type) {
  switch (type) {
    case Type::QI8: return Type::I8;
    case Type::QI16: return Type::I16;
    case Type::QI32: return Type::I32;
    case Type::QU8: return Type::U8;
    case Type::QU16: return Type::U16;
    default: return type;
  }
}

}  // namespace tract
