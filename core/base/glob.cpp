#include "core/base/glob.h"

#include <fnmatch.h>

namespace tract {

bool matches_glob(const std::string& pattern, const std::string& text) {
  return pattern == text || (text.find('\0') == std::string::npos && fnmatch(pattern.c_str(), text.c_str(), 0) == 0);
}

}  // namespace tract
