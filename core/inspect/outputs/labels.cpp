#include "core/inspect/outputs/labels.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/base/parse.h"
#include "core/base/utf8.h"
#include "core/data/csv.h"
#include "core/inspect/outputs/label_headings.h"

namespace tract {
namespace {

ClassNames renumbered(const ClassNames& names, int64_t by) {
  ClassNames moved;
  for (const auto& [number, name] : names) moved[number + by] = name;
  return moved;
}

void require_utf8(std::string_view text) {
  for (int64_t line = 1; !text.empty();) {
    const int32_t code = take_character(text);
    if (code == kBadCharacter || code == 0)
      fail_with_hint(fmt::format("line {} is not UTF-8 text", line), "save it as UTF-8");
    line += code == '\n';
  }
}

// Takes a Python string from the front, and gives it as JSON spells it.
std::string take_python_string(std::string_view& text) {
  std::string json = "\"";
  size_t at = 1;
  for (; at < text.size() && text[at] != text[0]; ++at) {
    const bool is_escaped = text[at] == '\\' && at + 1 < text.size();
    const char letter = text[at += is_escaped];
    if (letter == '"' || (is_escaped && letter != '\'')) json += '\\';
    json += is_escaped && letter == 'x' ? "u00" : std::string(1, letter);
  }
  text.remove_prefix(std::min(at + 1, text.size()));
  return json + '"';
}

// A dict or a list as Python prints it, or as people type one: with either quote, numbers for keys, tuples, and a comma
// after the last item. JSON stays as it is.
std::string python_to_json(std::string_view text) {
  std::string json;
  const auto drop_spaces = [&] { json.erase(json.find_last_not_of(" \t\n") + 1); };
  while (!text.empty()) {
    const char letter = text[0];
    if (letter == '"' || letter == '\'') {
      json += take_python_string(text);
      continue;
    }
    if (letter == ':' || letter == '}' || letter == ']' || letter == ')') drop_spaces();
    if (letter == ':' && !json.empty() && std::isdigit(uint8_t(json.back()))) {
      json.insert(json.find_last_not_of("0123456789") + 1, 1, '"');
      json += '"';
    }
    if ((letter == '}' || letter == ']' || letter == ')') && json.ends_with(',')) json.pop_back();
    json += letter == '(' ? '[' : letter == ')' ? ']' : letter;
    text.remove_prefix(1);
  }
  return json;
}

std::string text_of(const nlohmann::json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

// The number and the name in "3": "cat", "cat": 3, "3": ["n02121808", "cat"] or {"id": 3, "name": "cat"}.
std::optional<std::pair<int64_t, std::string>> label_in(const std::string& key, const nlohmann::json& entry,
                                                        bool is_in_list) {
  std::optional<int64_t> number = class_number(key);
  if (!is_in_list && entry.is_number_unsigned() && entry <= INT32_MAX) return std::pair(entry.get<int64_t>(), key);
  if (!is_in_list && !number && entry.is_string() && class_number(text_of(entry)))
    return std::pair(*class_number(text_of(entry)), key);
  const nlohmann::json* name = entry.is_array() && !entry.empty() ? &entry.back() : &entry;
  if (entry.is_array() && entry.size() == 2 && entry[0].is_number_unsigned() != entry[1].is_number_unsigned()) {
    name = &entry[entry[0].is_number_unsigned() ? 1 : 0];
    if (is_in_list) number = class_number(text_of(entry[entry[0].is_number_unsigned() ? 0 : 1]));
  }
  for (const char* field : {"label", "name", "display_name"}) {
    if (entry.contains(field)) name = &entry[field];
  }
  for (const char* field : {"id", "index"}) {
    if (is_in_list && entry.contains(field) && entry[field].is_primitive())
      number = class_number(text_of(entry[field]));
  }
  return number && name->is_primitive() ? std::optional(std::pair(*number, text_of(*name))) : std::nullopt;
}

// Names between commas or the like, unless they are on lines of their own.
std::string one_name_a_line(const std::string& text) {
  if (text.find('\n') != text.npos) return text;
  const size_t delimiter = std::min(text.find('\t'), text.find(',') == text.npos ? text.find(';') : text.npos);
  std::string lines;
  for (const CsvRow& row : read_csv(trimmed(text, " \t[]"), delimiter == text.npos ? ',' : text[delimiter])) {
    for (const std::string& cell : row) lines += cell + '\n';
  }
  return std::string(lines, 0, lines.size() - 1);
}

}  // namespace

Labels::Labels(const std::string& path, std::optional<int64_t> offset) : Labels(path, read_file(path).bytes, offset) {}

Labels::Labels(const std::string& path, std::string_view text, std::optional<int64_t> offset)
    : path(path), has_offset_(offset.has_value()) {
  require_memory(text.size(), "reading '" + path + "'");
  try {
    read(std::string(text));
  } catch (const Error& error) {
    fail_with_hint(fmt::format("cannot read the labels of '{}': {}", path, error.what()), error.hint);
  }
  if (names_.empty()) fail("'{}' has no labels", path);
  if (offset) names_ = renumbered(names_, *offset - names_.begin()->first);
}

void Labels::read(std::string text) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\n') == text.npos) std::ranges::replace(text, '\r', '\n');
  std::erase(text, '\r');
  require_utf8(text);
  text.erase(text.find_last_not_of(" \t\n\x1a") + 1);        // old Windows programs end a file with ^Z
  if (text.starts_with("```") && text.ends_with("\n```")) {  // pasted from Markdown
    text.erase(text.rfind('\n'));
    text.erase(0, std::min(text.find('\n'), text.size() - 1) + 1);
  }
  if (text.empty()) return;
  // Before the bracket may stand a comment, or "classes =".
  const size_t bracket = std::min(text.find_first_of("[{"), text.size());
  const std::string_view before = trimmed(std::string_view(text).substr(0, bracket), " \t\n");
  if (bracket < text.size() &&
      (before.empty() || before.ends_with('=') || before.starts_with('#') || before.starts_with("//"))) {
    if (const std::string json = python_to_json(text.substr(bracket)); nlohmann::json::accept(json))
      return read_json(json);
  }
  const bool may_be_dict = before.empty() && text[bracket] == '{';
  read_lines(one_name_a_line(text));
  const auto has_stray_quote = [](const auto& entry) { return entry.second.find_first_of("'\"") == 0; };
  if (may_be_dict && (!is_numbered_ || std::ranges::any_of(names_, has_stray_quote)))
    fail_with_hint("it starts like JSON or a printed dict, but is neither", "check its quotes, commas and brackets");
}

void Labels::read_json(const std::string& text) {
  const nlohmann::json document = nlohmann::json::parse(text);
  const nlohmann::json* table = &document;
  for (const char* field : {"categories", "classes", "labels", "names", "label2id", "id2label"}) {
    if (document.contains(field) && document[field].is_structured()) table = &document[field];
  }
  is_numbered_ = table->is_object();
  for (const auto& [key, entry] : table->items()) {
    const auto label = label_in(key, entry, table->is_array());
    if (!label) {
      fail_with_hint(fmt::format("the entry '{}' is not a label", key),
                     "give a list of names, or an object from numbers to names");
    }
    is_numbered_ |= label->first != class_number(key);
    if (const auto [known, is_new] = names_.insert(*label); !is_new)
      fail("class {} is both '{}' and '{}'", label->first, known->second, label->second);
  }
}

void Labels::read_lines(const std::string& text) {
  if (text.empty()) return;
  names_ = read_label_table(text);
  is_numbered_ = !names_.empty();
  if (is_numbered_ && text.find_first_of("\t,;|:") != text.npos) return;
  std::vector<std::string> lines = split(text, '\n');
  // A spreadsheet ends each row with a delimiter for every empty column.
  const auto ends_a_cell = [](const std::string& line) {
    return line.empty() || line.ends_with(',') || line.ends_with(';');
  };
  const bool has_empty_columns = std::ranges::all_of(lines, ends_a_cell);
  for (std::string& line : lines) {
    if (has_empty_columns) line.erase(line.find_last_not_of(",;") + 1);
    whole_lines_.emplace(whole_lines_.size(), unquoted(line));
  }
  if (is_numbered_) return;
  names_ = whole_lines_;
  may_have_heading_ = is_name_heading(names_[0]);
}

std::optional<ClassNames> Labels::for_classes(int64_t count) const {
  const int64_t first = names_.begin()->first, last = names_.rbegin()->first;
  if (has_offset_ || last + 1 == count) return names_;
  if (is_numbered_ && last > count && std::ssize(whole_lines_) == count) return whole_lines_;
  if (is_numbered_) return first == 1 && last == count ? std::optional(renumbered(names_, -1)) : std::nullopt;
  ClassNames written;
  for (const auto& [line, name] : names_) {
    if (!name.empty()) written.emplace(written.size(), name);
  }
  if (may_have_heading_ && std::ssize(written) == count + 1) {
    written.erase(0);
    return renumbered(written, -1);
  }
  return std::ssize(written) == count ? std::optional(written) : std::nullopt;
}

const ClassNames& Labels::for_class_numbers() const {
  if (!may_have_heading_ || has_offset_) return names_;
  fail_with_hint(fmt::format("the first line of '{}', '{}', may be a heading or a class", path, names_.at(0)),
                 "give --label-offset -1 for a heading, or --label-offset 0 for a class");
}

}  // namespace tract
