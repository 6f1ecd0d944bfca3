#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/data/shard.h"

namespace tract {

/// Where samples come from, besides the folders that `ModelOptions::input_specs` and `ValueOptions::bundle` may name.
/// docs/data-sets.md describes the flags that set these. The path "-" stands for standard input.
struct DataSetOptions {
  struct Lines {
    /// Empty for the only input that has no value.
    std::string input;
    std::string path;
  };
  struct Columns {
    std::string input;
    std::vector<std::string> names;
  };

  /// CSV, TSV or JSON Lines.
  std::optional<std::string> table;
  /// For inputs that no column is named after.
  std::vector<Columns> columns;
  /// Columns of the table to pass on to the results.
  std::vector<std::string> kept_columns;
  /// Whether the table writes 1.5 as "1,5". If this is not set, its first rows tell.
  bool has_decimal_comma = false;

  std::vector<Lines> lines;

  std::optional<Shard> shard;
  /// The samples in one run.
  std::optional<int64_t> batch;
};

}  // namespace tract
