#pragma once

#include <optional>

#include "core/base/error.h"
#include "core/tensor/tensor.h"

namespace tract {

/// What tells a sample from the others.
struct SampleId {
  /// Its position in the whole data set, from 1.
  int64_t number = 0;
  /// Its file's path within the folder. Empty for a row or a line.
  std::string file;
  /// The name of a file of results for it, without ".npz".
  std::string stem;
  /// Where a row begins in its file; 0 for other samples.
  int64_t line = 0;

  /// The file's name, or else the number.
  std::string name() const { return file.empty() ? std::to_string(number) : file; }
};

/// A sample that is not decoded yet.
struct SampleRecord {
  SampleId id;
  /// A path or a piece of text from each folder or file of the source.
  std::vector<std::string> parts;
  /// Why it cannot be decoded, if that is known already.
  std::string fault;
};

struct DataSample {
  SampleId id;
  /// For each successive run, a tensor per input. Only an .npz with turns has more than one run.
  std::vector<Tensors> runs;
  /// For each run that was made, a tensor per output.
  std::vector<Tensors> outputs;
  /// One per `DataSetOptions::kept_columns`, unless its row could not be split.
  std::vector<std::string> kept_cells;
  /// Why it could not be read or run.
  std::optional<Error> error;
};

}  // namespace tract
