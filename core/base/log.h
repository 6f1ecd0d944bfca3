#pragma once

#include <string_view>

// Logs go to stderr through spdlog, and make their text printable.
namespace tract {

enum class LogLevel { Detail, Note, Warning, Nothing };

/// The least that is shown, in the whole process. It starts at `Warning`.
void set_log_level(LogLevel level);

void log_warning(std::string_view message);
void log_note(std::string_view message);
void log_detail(std::string_view message);

}  // namespace tract
