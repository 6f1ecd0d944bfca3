#pragma once

#include <string>
#include <string_view>

namespace tract {

/// A small file of a zip archive, which may follow other bytes. One that is missing or damaged is an Error.
std::string read_zip_member(std::string_view archive, const std::string& name);

}  // namespace tract
