#pragma once

#include "app/options.h"

namespace tract::app {

using Paths = std::vector<std::optional<std::string>>;

/// A UsageError if a file that is to be written is part of a model, or one that the command reads: those of `options`,
/// and `read`. Call it before any work, since it needs no model to be open.
void refuse_overwriting(const Paths& written, const Options& options, Paths read);

}  // namespace tract::app
