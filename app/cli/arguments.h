#pragma once

#include "app/cli/command.h"

namespace tract::app {

struct Invocation {
  /// Null if there is only `answer` to print.
  std::unique_ptr<Command> command;
  /// The help or the version.
  std::string answer;
};

/// Fills in `options`. Wrong usage is a UsageError.
Invocation parse_arguments(std::vector<std::string> words, Options& options);

/// All that a command takes: its own flags, then the common ones.
Flags flags_of(Command& command, Options& options);

}  // namespace tract::app
