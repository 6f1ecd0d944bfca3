#include "tf/graph/export/op_signature.h"

#include <algorithm>
#include <charconv>
#include <mutex>
#include <unordered_map>

namespace tract {

// scripts/op_signatures.py writes it, and describes its format.
extern const char* const kOpSignatures;

namespace tf {
namespace {

// Takes the text up to `separator`, or all of it.
std::string_view take(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

int number_in(std::string_view text) {
  int number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

OpSignature::Argument parse_argument(std::string_view name, std::string_view text) {
  std::string_view type = take(text, '*');
  if (type.empty()) return {.name = name, .type_attr = text, .is_mixed_list = true};
  if (const int fixed = number_in(type)) return {.name = name, .type = fixed, .count_attr = text};
  const std::string_view attribute = take(type, '=');
  return {.name = name, .type_attr = attribute, .type = number_in(type), .count_attr = text};
}

OpSignature parse_signature(std::string_view line) {
  OpSignature signature;
  for (std::string_view word; (word = take(line, ' ')) != ">";) signature.inputs.push_back(parse_argument({}, word));
  while (!line.empty()) {
    std::string_view word = take(line, ' ');
    if (word.starts_with('~')) {
      signature.retired_in = number_in(word.substr(1));
    } else {
      const std::string_view name = take(word, ':');
      signature.outputs.push_back(parse_argument(name, word));
    }
  }
  return signature;
}

}  // namespace

const OpSignature* find_signature(std::string_view op) {
  // A line is parsed when it is first asked for, since all of them take as long as a small model does to load.
  struct Entry {
    std::string_view line;
    std::once_flag parsing;
    OpSignature signature;
  };
  static auto by_op = [] {
    std::unordered_map<std::string_view, Entry> table;
    for (std::string_view text = kOpSignatures; !text.empty();) {
      std::string_view line = take(text, '\n');
      Entry& entry = table[take(line, ' ')];
      entry.line = line;
    }
    return table;
  }();
  const auto found = by_op.find(op);
  if (found == by_op.end()) return nullptr;
  Entry& entry = found->second;
  std::call_once(entry.parsing, [&] { entry.signature = parse_signature(entry.line); });
  return &entry.signature;
}

}  // namespace tf
}  // namespace tract
