#pragma once

#include <string>
#include <string_view>

namespace tract {

/// Text from a model or a file, with control characters and bad UTF-8 escaped, so that it cannot drive the terminal.
std::string printable(std::string_view text);

/// One word of a command that can be pasted into a shell.
std::string shell_word(std::string_view text);

}  // namespace tract
