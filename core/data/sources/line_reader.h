#pragma once

#include <deque>
#include <optional>
#include <string>

#include "core/base/descriptor.h"

namespace tract {

struct TextLine {
  bool is_blank() const { return text.find_first_not_of(" \t") == std::string::npos; }

  /// Without its ending.
  std::string text;
  /// From 1.
  int64_t number = 0;
};

/// The lines of a file or a pipe, which may end in LF, CRLF or CR. A byte-order mark is dropped.
class LineReader {
 public:
  /// "-" is standard input. What is plainly not UTF-8 text is an Error.
  explicit LineReader(std::string path);

  const std::string& path() const { return path_; }
  /// False at the end.
  bool next(TextLine& line);
  /// The line that comes after `skipped` more, which stays to be read. Null past the end.
  const TextLine* peek(size_t skipped);
  /// Drops lines that were peeked at.
  void skip(size_t count);
  /// Nothing for a pipe.
  std::optional<double> share_read() const;

 private:
  bool read(TextLine& line);
  bool refill();

  std::string path_;
  Descriptor file_;
  size_t file_size_ = 0, bytes_taken_ = 0;
  std::string block_;
  /// The part of the block that is in no line yet.
  std::string_view rest_;
  bool is_after_cr_ = false, has_ended_ = false;
  int64_t lines_read_ = 0;
  std::deque<TextLine> ahead_;
};

}  // namespace tract
