#pragma once

#include "core/data/sample.h"

namespace tract {

/// The results of a data set as an .npz file for each sample, named after it.
class ResultFolder {
 public:
  /// Makes the folder, if it is not there.
  ResultFolder(std::string path, std::vector<std::string> outputs);

  /// Of a sample that has its outputs.
  void add(const DataSample& sample) const;

 private:
  std::string path_;
  std::vector<std::string> outputs_;
};

}  // namespace tract
