#pragma once

#include "core/inspect/inspection.h"

namespace tract {

/// What it takes to run a model.
struct Advice {
  /// `path` is the model as the user named it.
  Advice(const Inspection& inspection, const std::string& path);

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

/// The `-i` options which say that the inputs' dims that only broadcast against each other are equal. Empty if there
/// are no such dims.
std::string equal_dims_options(const Inspection& inspection);

}  // namespace tract
