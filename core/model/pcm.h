#pragma once

#include "core/tensor/tensor.h"

namespace tract {

/// Converts between 16-bit PCM and floats in -1..1, through buffers that it keeps.
class PcmConverter {
 public:
  PcmConverter(Type from, Type to) : from_(from), to_(to) {}

  /// The result is valid until the next call.
  std::span<const std::byte> convert(std::span<const std::byte> bytes);

 private:
  Type from_, to_;
  std::vector<double> values_;
  std::vector<std::byte> converted_;
};

}  // namespace tract
