#pragma once

#include <string>
#include <string_view>

#include "core/base/descriptor.h"

namespace tract {

/// As `write_file`, for a file that takes long to write. It has no name until `commit`, where the file system allows
/// that, so nothing is left if the process is killed. A pipe or a device is written as it comes.
class StagedFile {
 public:
  explicit StagedFile(std::string path);
  StagedFile(const StagedFile&) = delete;
  ~StagedFile();

  void append(std::string_view bytes);
  void commit();

 private:
  void flush();

  std::string path_;
  /// The file to replace, after links. Empty for a pipe or a device.
  std::string target_;
  /// Its name meanwhile, if it has one.
  std::string temporary_;
  Descriptor file_{-1};
  std::string buffer_;
};

}  // namespace tract
