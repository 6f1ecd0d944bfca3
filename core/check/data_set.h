#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tract {

/// Part `index` of `count`. Part 0 is the last one too, so that jobs may be numbered from 0 or from 1.
struct Shard {
  /// "2/8". Bad text is a UsageError.
  static Shard parse(const std::string& text);

  int64_t index = 1, count = 1;
};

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
