#pragma once

#include <string>
#include <string_view>

#include "app/cli/options.h"

namespace tract::app {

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

/// Text for the user, with the model's names in their short form. It may be coloured.
std::string with_short_names(std::string_view text, const Options& options);

/// False once the reader has closed the pipe. Any other failure is an Error.
bool write_stdout(std::string_view bytes);

void set_up_log(const Options& options);

}  // namespace tract::app
