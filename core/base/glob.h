#pragma once

#include <string>

namespace tract {

/// `*`, `?` and `[...]` as in a shell, but `*` also matches a slash. A pattern also matches itself.
bool matches_glob(const std::string& pattern, const std::string& text);

}  // namespace tract
