#include "app/media/labels.h"

#include <algorithm>
#include <charconv>

#include "app/json.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/limits.h"

namespace tract::app {
namespace {

using Names = std::map<int64_t, std::string>;

std::string_view trimmed(std::string_view text, std::string_view junk = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(junk), text.size()));
  return text.substr(0, text.find_last_not_of(junk) + 1);
}

std::string unquoted(std::string_view text) {
  text = trimmed(text);
  const bool is_quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return std::string(is_quoted ? text.substr(1, text.size() - 2) : text);
}

// Takes a class's number from the front.
std::optional<int64_t> take_number(std::string_view& text) {
  int32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || number < 0) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

// "3 cat", "3: 'cat'," or the row "3,/m/01yrx,cat", of which the last cell counts if the table has a header.
std::optional<std::pair<int64_t, std::string>> numbered_label(std::string_view line, int64_t skipped_cells) {
  line = trimmed(line, " \t{}");
  const std::optional<int64_t> number = take_number(line);
  if (!number || line.find_first_of(" \t:,;") != 0) return std::nullopt;
  const char delimiter = line[0];
  for (; skipped_cells > 0 && line.find(delimiter, 1) != line.npos; --skipped_cells)
    line.remove_prefix(line.find(delimiter, 1));
  const std::string name = unquoted(trimmed(line, " \t:,;"));
  return name.empty() ? std::nullopt : std::optional(std::pair(*number, name));
}

// Empty unless the lines have ascending numbers from 0 or 1 on; the first may be a header.
Names numbered_labels(std::vector<std::string> lines) {
  std::erase(lines, "");
  const auto is_delimiter = [](char c) { return c == ',' || c == ';' || c == '\t'; };
  const int64_t headings = numbered_label(lines[0], 0) ? 0 : 1 + std::ranges::count_if(lines[0], is_delimiter);
  if (headings == 1) return {};
  Names names;
  for (size_t i = headings > 0; i < lines.size(); ++i) {
    const auto label = numbered_label(lines[i], headings - 2);
    if (!label || (names.empty() ? label->first > 1 : label->first <= names.rbegin()->first)) return {};
    names.insert(*label);
  }
  return names;
}

Names renumbered(const Names& names, int64_t by) {
  Names moved;
  for (const auto& [number, name] : names) moved[number + by] = name;
  return moved;
}

}  // namespace

Labels::Labels(const std::string& path, std::optional<int64_t> offset) : path(path), has_offset_(offset.has_value()) {
  const FileBytes file = read_file(path);
  if (file.bytes.find('\0') != file.bytes.npos)
    fail_with_hint(fmt::format("'{}' is not UTF-8 text", path), "save it as UTF-8, with one label on each line");
  require_memory(file.bytes.size(), "reading '" + path + "'");
  std::string text(file.bytes);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  const std::string_view content = trimmed(text, " \t\r\n");
  if (content.empty()) fail("'{}' has no labels", path);
  (content[0] == '[' || content[0] == '{') && Json::accept(text) ? read_json(text) : read_lines(text);
  if (names_.empty()) fail("'{}' has no labels", path);
  if (offset) names_ = renumbered(names_, *offset - names_.begin()->first);
}

void Labels::read_json(const std::string& text) {
  const nlohmann::json document = nlohmann::json::parse(text);
  const nlohmann::json& table = document.contains("id2label") ? document["id2label"] : document;
  is_numbered_ = table.is_object();
  for (const auto& [key, entry] : table.items()) {
    std::string_view rest = key;
    const std::optional<int64_t> number = take_number(rest);
    const nlohmann::json& name = entry.is_array() && !entry.empty() ? entry.back() : entry;
    if (is_numbered_ && entry.is_number_unsigned() && entry <= INT32_MAX) {
      names_[entry.get<int64_t>()] = key;
    } else if (number && rest.empty() && name.is_primitive()) {
      names_[*number] = name.is_string() ? name.get<std::string>() : name.dump();
    } else {
      fail_with_hint(fmt::format("in '{}', the entry '{}' is not a label", path, key),
                     "give a list of names, or an object from numbers to names");
    }
  }
}

void Labels::read_lines(const std::string& text) {
  std::string content = text;
  if (content.find('\n') == content.npos) std::ranges::replace(content, '\r', '\n');
  std::erase(content, '\r');
  content.erase(content.find_last_not_of(" \t\n") + 1);
  std::vector<std::string> lines =
      content.find('\n') == content.npos ? split(trimmed(content, " \t[]"), ',') : split(content, '\n');
  for (std::string& line : lines) line = std::string(trimmed(line));
  if (std::ranges::all_of(lines, &std::string::empty)) return;
  names_ = numbered_labels(lines);
  is_numbered_ = !names_.empty();
  for (size_t i = 0; i < lines.size() && !is_numbered_; ++i) names_[int64_t(i)] = unquoted(lines[i]);
}

std::optional<Names> Labels::for_classes(int64_t count) const {
  const int64_t first = names_.begin()->first, last = names_.rbegin()->first;
  if (has_offset_ || last + 1 == count) return names_;
  if (is_numbered_) return first == 1 && last == count ? std::optional(renumbered(names_, -1)) : std::nullopt;
  Names written;
  for (const auto& [line, name] : names_) {
    if (!name.empty()) written.emplace(written.size(), name);
  }
  return std::ssize(written) == count ? std::optional(written) : std::nullopt;
}

}  // namespace tract::app
