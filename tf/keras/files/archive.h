#pragma once

#include <optional>
#include <string>

#include "core/base/files.h"

struct zip;

namespace tract::keras {

/// A zip archive in memory.
class Archive {
 public:
  /// A damaged one is an Error.
  explicit Archive(FileBytes file);

  /// A member that is stored without compression stays in the file. A wrong checksum is an Error.
  std::optional<FileBytes> read(const std::string& name) const;

 private:
  std::optional<FileBytes> in_place(const std::string& name, size_t size, uint32_t checksum) const;

  FileBytes file_;
  std::shared_ptr<zip> zip_;
};

/// By the names in its headers, so that a truncated one is recognised too.
bool is_keras_archive(std::string_view bytes);

}  // namespace tract::keras
