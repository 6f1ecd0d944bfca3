#pragma once

#include <string_view>

namespace tract::app {

std::string_view version();

}  // namespace tract::app
