#pragma once

#include <string>
#include <string_view>

#include "app/options.h"

namespace tract::app {

/// Text from a model or a file, with control characters and bad UTF-8 escaped, so that it cannot drive the terminal.
std::string printable(std::string_view text);

/// One word of a command that can be pasted into a shell.
std::string shell_word(std::string_view text);

enum class Ink { Bold, Dim, Red, Green, Yellow, Blue, Magenta, Cyan };

/// How text looks on one stream.
class Style {
 public:
  /// No colour.
  Style() = default;
  Style(Colour colour, int descriptor);

  /// `text` must be printable already.
  std::string paint(Ink ink, std::string_view text) const;

 private:
  bool has_colour_ = false;
};

/// False once the reader has closed the pipe. Any other failure is an Error.
bool write_stdout(std::string_view bytes);

// Logs go to stderr, and make their text printable.
void set_up_log(const Options& options);
void log_warning(const std::string& message);
/// Shown unless -q is given.
void log_note(const std::string& message);
/// Shown from -v on.
void log_detail(const std::string& message);

}  // namespace tract::app
