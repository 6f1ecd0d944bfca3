#pragma once

#include "core/base/files.h"

namespace tract {

/// A regular file, as it was when it was opened. What is read from it never turns into what is written over it later:
/// it is a private copy, unless `set_file_mapping` trades that for a check.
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

/// Whether files are mapped from now on, in the whole process. That spares the time and memory of a copy, but a mapping
/// shows what is written over its file. So whoever turns it on must call `require_mapped_files_unchanged` before
/// trusting a result. It installs a handler of SIGBUS, by which a file that is cut short reads as zeros.
void set_file_mapping(bool maps);

/// An Error if any file was written to while it was mapped. `write_file` calls it.
void require_mapped_files_unchanged();

}  // namespace tract
