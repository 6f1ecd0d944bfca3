#pragma once

#include <string>
#include <vector>

namespace tract::app {

/// Runs the command line, without the program's name, and exits.
[[noreturn]] void run_program(const std::vector<std::string>& words);

}  // namespace tract::app
