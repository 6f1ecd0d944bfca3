#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/facts/fact.h"

namespace tract {

/// Something that only training needs, and that changes the results if it runs.
struct Leftover {
  std::string node, description;
  /// The tensors and values that remove it when they are fixed. Empty if nothing does.
  std::vector<std::pair<std::string, std::string>> fixes;
};

/// A tensor that is no input, but is meant to be fed: one with a default, or a feature that a record parser gives.
struct OptionalInput {
  std::string tensor;
  Fact fact;
  /// The feature's key.
  std::optional<std::string> key;
};

/// What someone who runs the model should know, and only its format can tell.
struct FileAdvice {
  std::vector<Leftover> leftovers;
  /// The features of the records that the model parses, which can be fed in place of the records.
  std::vector<OptionalInput> features;
};

}  // namespace tract
