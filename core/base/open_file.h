#pragma once

#include "core/base/files.h"

namespace tract {

/// A regular file, as it was when it was opened. What is read from it never turns into what is written over it later:
/// it is a private copy, unless the option `maps_files` is in force.
class OpenFile {
 public:
  explicit OpenFile(const std::string& path);

  size_t size() const;
  /// The part must lie within `size()`. A file that has changed since it was opened is an Error.
  FileBytes read(size_t offset, size_t size);

  struct Source;

 private:
  std::shared_ptr<const Source> source_;
  FileBytes mapped_;
};

/// An Error if any file was written to while it was mapped. `write_file` calls it.
void require_mapped_files_unchanged();

}  // namespace tract
