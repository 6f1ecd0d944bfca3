#pragma once

#include "core/graph/attribute.h"

namespace tract::lite {

/// The options of a custom operator, which most keep in a FlexBuffer.
class CustomOptions {
 public:
  /// Bytes that are no sound FlexBuffer give no options.
  explicit CustomOptions(std::string_view bytes);

  /// A missing one with no fallback is an Error.
  double number(std::string_view name, std::optional<double> fallback = {}) const;
  /// The same, within the range of an i32.
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;

  /// The numbers, flags and texts of a map.
  Attributes entries;
  /// The texts of a vector, as a Flex operator has.
  std::vector<std::string> texts;
};

}  // namespace tract::lite
