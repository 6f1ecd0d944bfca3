#pragma once

#include "core/inspect/outputs/label_table.h"

namespace tract {

/// The names of a model's classes, from a text or JSON file. docs/inputs.md lists the forms.
class Labels {
 public:
  /// `offset` is the class of the first label.
  explicit Labels(const std::string& path, std::optional<int64_t> offset = {});
  /// As if `text` had been read from `path`.
  Labels(const std::string& path, std::string_view text, std::optional<int64_t> offset);

  /// The names of that many classes, or nothing if the file cannot be meant for them.
  std::optional<ClassNames> for_classes(int64_t count) const;
  /// For an output that does not tell how many classes there are. A first line that may be a heading is an Error.
  const ClassNames& for_class_numbers() const;
  size_t size() const { return names_.size(); }

  const std::string path;

 private:
  void read(std::string text);
  void read_json(const std::string& text);
  void read_lines(const std::string& text);

  ClassNames names_;
  /// If the lines may be just names. In "1 euro" and "50 cent", only the count of classes shows that they are.
  ClassNames whole_lines_;
  /// Whether the file or the user says which class each label is for.
  bool is_numbered_ = false;
  bool has_offset_ = false;
  bool may_have_heading_ = false;
};

}  // namespace tract
