#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/data/shard.h"

namespace tract {

/// The files of one sample.
struct SampleFiles {
  /// The file's name in its folder; empty outside a data set.
  std::string name;
  std::optional<std::string> inputs, expected;
};

/// Each path is an .npz file or a folder of them, and two folders pair up by file name. The order is that of the names.
std::vector<SampleFiles> list_samples(const std::optional<std::string>& inputs,
                                      const std::optional<std::string>& expected, std::optional<Shard> shard);

}  // namespace tract
