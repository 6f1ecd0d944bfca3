#pragma once

#include "app/cli/options.h"

namespace tract::app {

using Paths = std::vector<std::optional<std::string>>;

/// Whether writing to one path would replace the file of the other, through any links. Neither need exist yet. A pipe
/// or a device cannot be replaced.
bool is_same_file(const std::string& a, const std::string& b);

/// A UsageError if a file that is to be written is written twice, is part of a model, or is one that the command reads:
/// those of `options`, and `read`. A folder stands for the samples in it. Call it before any work, since it needs no
/// model to be open.
void refuse_overwriting(const Paths& written, const Options& options, Paths read);

}  // namespace tract::app
