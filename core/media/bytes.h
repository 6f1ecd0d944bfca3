#pragma once

#include <cstring>
#include <string_view>

#include "core/base/error.h"

namespace tract::media {

/// The little-endian number at that offset of a file.
template <class T>
T number_at(std::string_view bytes, size_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) fail("the file is truncated");
  T number;
  std::memcpy(&number, bytes.data() + offset, sizeof(T));
  return number;
}

}  // namespace tract::media
