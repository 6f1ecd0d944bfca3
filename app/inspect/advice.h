#pragma once

#include "app/inspect/leftovers.h"
#include "app/inspect/summary.h"

namespace tract::app {

/// A tensor that is no input, but is meant to be fed: one with a default, or a feature that ParseExample gives.
struct OptionalInput {
  std::string tensor;
  Fact fact;
  /// The feature's key.
  std::optional<std::string> key;
};

/// What it takes to run a model.
struct Advice {
  Advice(const Inspection& inspection, const Options& options);

  Sections sections(const Style& style) const;

  std::vector<Leftover> leftovers;
  std::vector<OptionalInput> optional_inputs;
  /// It can be pasted into a shell. If it is empty, `obstacle` says why.
  std::string command;
  std::string obstacle;
  /// For a model that decodes a file, with a word in capitals for its path. `command` then starts after the decoder.
  std::string file_command;
};

/// "--fix a=1 --fix b=0".
std::string fixes_text(const Leftover& leftover);

}  // namespace tract::app
