#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/base/function_ref.h"

namespace tract {

/// A file's bytes, valid for as long as a copy of `owner` lives. See OpenFile. A pipe is read to its end.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
  bool is_mapped = false;
};

FileBytes read_file(const std::string& path);

/// Writes the whole file or leaves any old one untouched, also on a full disk or an interrupt.
void write_file(const std::string& path, std::string_view bytes);
/// The same, for the pieces that `next` gives until one is empty. It must not throw.
void write_file_in_pieces(const std::string& path, FunctionRef<std::string_view()> next);

}  // namespace tract
