#include "core/model/inputs/drawing.h"

#include <algorithm>
#include <cmath>

namespace tract {
namespace {

using enum Variation::Kind;

bool is_picture(const Shape& shape) {
  const auto is_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  return shape.size() >= 3 && (is_channels(shape.back()) || (shape.size() == 4 && shape[1] == 3));
}

std::optional<DrawRange> fitted(DrawRange range, Type type) {
  const Type stored = storage_of(type);
  const int bits = 8 * int(size_of(stored)) - (is_unsigned(stored) ? 0 : 1);
  const double greatest = type == Type::Bool   ? 1
                          : is_integer(stored) ? std::ldexp(1.0, std::min(bits, 53)) - 1
                          : type == Type::F16  ? 65504
                                               : INFINITY;
  const double least = type == Type::Bool || is_unsigned(stored) ? 0 : -greatest;
  range.is_whole |= type == Type::Bool || is_integer(stored);
  for (size_t i = 0; i < range.low.size(); ++i) {
    range.low[i] = std::max(range.is_whole ? std::ceil(range.low[i]) : range.low[i], least) + 0.0;  // never -0
    range.high[i] = std::min(range.is_whole ? std::floor(range.high[i]) : range.high[i], greatest);
    if (range.low[i] > range.high[i]) return std::nullopt;
  }
  return range;
}

std::optional<DrawRange> varied_range(const InputUse& use, Type type, const Shape& shape, Variation variation) {
  // A few integers are more likely sizes or counts than data.
  constexpr int64_t kFewIntegers = 8;
  const bool has_floats = is_float(type) || is_complex(type);
  if (use.is_mask || type == Type::Bool)
    return variation.kind == Wide && !shape.empty() ? std::optional(DrawRange{{0}, {1}, true}) : std::nullopt;
  // Floats may well serve as coordinates here and as data there.
  if (use.indices && use.indices->is_whole) return std::nullopt;
  if (!has_floats && (use.indices || volume(shape) <= kFewIntegers)) return std::nullopt;
  if (variation.kind == ModelRange && variation.index < use.ranges.size()) return use.ranges[variation.index];
  if (variation.kind == Wide && is_picture(shape)) return DrawRange{{0}, {255}, true};
  if (variation.kind == Wide && has_floats) return DrawRange{{-16}, {16}};
  if (variation.kind == Positive && has_floats) return DrawRange{{0.01}, {1}};
  return std::nullopt;
}

}  // namespace

DrawRange choose_range(const InputUse& use, Type type, const Shape& shape, Variation variation) {
  std::optional<DrawRange> range = varied_range(use, type, shape, variation);
  if (range && (range = fitted(*range, type))) return *range;
  if (use.indices && type != Type::Bool && (range = fitted(*use.indices, type))) return *range;
  if (use.is_mask) return {{1}, {1}, true};
  if (is_float(type) || is_complex(type)) return {{-1}, {1}};
  return {{0}, {type == Type::Bool ? 0.0 : type == Type::U8 && shape.size() > 1 ? 255.0 : 1.0}, true};
}

Tensor draw(const DrawRange& range, const Shape& shape, std::mt19937_64& random) {
  Tensor values(Type::F64, shape);
  size_t channel = 0;
  for (double& value : values.mutable_values<double>()) {
    const double low = range.low[channel], high = range.high[channel];
    const double share = double(random() >> 11) * 0x1p-53;  // the standard's distributions differ between libraries
    value = range.is_whole ? low + std::floor(share * (high - low + 1)) : low + share * (high - low);
    if (++channel == range.low.size()) channel = 0;
  }
  return values;
}

}  // namespace tract
