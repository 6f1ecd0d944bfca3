#pragma once

#include "core/graph/op.h"

namespace tract::ops {

struct CsvFormat {
  char delimiter = ',';
  bool has_quotes = true;
  /// A field with this text takes its default, as an empty one does.
  std::string missing;
  /// The columns to read, in ascending order. Empty for all.
  Ints columns;
};

/// (records, defaults...) -> a tensor for each column, of its default's type. A column whose default is empty is
/// required.
OpPtr decode_csv(CsvFormat format, size_t column_count);

}  // namespace tract::ops
