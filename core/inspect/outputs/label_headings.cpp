#include "core/inspect/outputs/label_headings.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include <string>
#include <vector>

namespace tract {
namespace {

using Words = std::vector<std::string>;
using Vocabulary = std::span<const char* const>;

// Whole headings, with their words run together. Of several, the earliest here wins.
constexpr std::array kNameHeadings = {"displayname", "classname", "labelname", "categoryname",
                                      "name",        "names",     "label",     "labels"};
constexpr std::array kGroupHeadings = {"class", "classes", "category"};

constexpr std::array kNameWords = {"name", "names", "label", "title", "bezeichnung", "nom", "nombre", "nome"};
constexpr std::array kAsideWords = {"note", "notes", "comment", "comments", "remark", "remarks",  "file",
                                    "path", "url",   "color",   "colour",   "id",     "bemerkung"};
constexpr std::array kClassWords = {"class", "label", "category", "target", "klasse", "kategorie", "classe", "clase"};
constexpr std::array kIndexWords = {"index", "idx"};
constexpr std::array kIdWords = {"id", "code"};
constexpr std::array kCounterWords = {"number", "no", "nr", "nummer"};

// In lower case: "ClassID" and "class_id" are both "class" and "id".
Words words_of(std::string_view heading) {
  Words words;
  const auto is_in_word = [](unsigned char letter) { return letter >= 0x80 || std::isalnum(letter); };
  unsigned char last = ' ';
  for (const unsigned char letter : heading) {
    if (is_in_word(letter)) {
      if (!is_in_word(last) || (std::islower(last) && std::isupper(letter))) words.emplace_back();
      words.back() += char(std::tolower(letter));
    }
    last = letter;
  }
  return words;
}

std::string run_together(std::string_view heading) {
  std::string plain;
  for (const std::string& word : words_of(heading)) plain += word;
  return plain;
}

size_t place_in(Vocabulary known, std::string_view word) { return std::ranges::find(known, word) - known.begin(); }
bool is_in(Vocabulary known, std::string_view word) { return place_in(known, word) < known.size(); }
bool has_any(const Words& words, Vocabulary known) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_in(known, word); });
}

}  // namespace

NumberHeading number_heading(std::string_view heading) {
  using enum NumberHeading;
  const std::string plain = run_together(heading);
  for (const std::string_view word : kClassWords) {
    if (!plain.starts_with(word)) continue;
    const std::string rest = plain.substr(word.size());
    if (is_in(kIndexWords, rest)) return ClassIndex;
    if (rest.empty() || is_in(kIdWords, rest) || is_in(kCounterWords, rest)) return ClassOrIndex;
  }
  if (is_in(kIndexWords, plain)) return ClassOrIndex;
  if (plain == "id") return Id;
  if (is_in(kCounterWords, plain)) return Counter;
  const Words words = words_of(heading);
  return has_any(words, kIndexWords) || has_any(words, kIdWords) ? OtherId : Unknown;
}

size_t name_heading_rank(std::string_view heading) {
  const std::string plain = run_together(heading);
  if (is_in(kNameHeadings, plain)) return place_in(kNameHeadings, plain);
  const size_t by_word = kNameHeadings.size(), unknown = by_word + 1 + kGroupHeadings.size();
  const Words words = words_of(heading);
  if (has_any(words, kAsideWords)) return unknown + 1;
  return has_any(words, kNameWords) ? by_word : by_word + 1 + place_in(kGroupHeadings, plain);
}

bool is_name_heading(std::string_view text) {
  const std::string plain = run_together(text);
  return is_in(kNameHeadings, plain) || is_in(kGroupHeadings, plain);
}

bool is_known_heading(std::string_view text) {
  return is_name_heading(text) || number_heading(text) <= NumberHeading::Counter;
}

}  // namespace tract
