#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace tract::app {

/// The names of a model's classes, from a text or JSON file. docs/inputs.md lists the forms.
class Labels {
 public:
  /// `offset` is the class of the first label.
  Labels(const std::string& path, std::optional<int64_t> offset);

  /// The names of that many classes, or nothing if the file cannot be meant for them.
  std::optional<std::map<int64_t, std::string>> for_classes(int64_t count) const;
  /// As written.
  const std::map<int64_t, std::string>& all() const { return names_; }

  const std::string path;

 private:
  void read_json(const std::string& text);
  void read_lines(const std::string& text);

  std::map<int64_t, std::string> names_;
  /// Whether the file or the user says which class each label is for.
  bool is_numbered_ = false;
  bool has_offset_ = false;
};

}  // namespace tract::app
