#include "core/inspect/outputs/label_table.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <tuple>

#include "core/base/error.h"
#include "core/base/parse.h"
#include "core/base/text.h"
#include "core/data/csv.h"
#include "core/inspect/outputs/label_headings.h"

namespace tract {
namespace {

using CsvRows = std::vector<CsvRow>;

// Columns beyond these are not searched for the numbers.
constexpr size_t kMaxColumns = 64;

// The rows of a file, read with the classes' numbers in one of their columns.
struct LabelTable {
  LabelTable(const CsvRows& rows, size_t column) : column(column) {
    const auto first = std::ranges::find_if(rows, [&](const CsvRow& row) { return number_in(row).has_value(); });
    above = {rows.begin(), first};
    body = {first, rows.end()};
    for (const CsvRow& row : body) {
      const std::optional<int64_t> number = number_in(row);
      if (!number) continue;
      ++numbered;
      numbers.insert(*number);
    }
  }

  std::optional<int64_t> number_in(const CsvRow& row) const {
    return column < row.size() ? class_number(row[column]) : std::nullopt;
  }
  const CsvRow* header() const { return !above.empty() && above.back().size() > 1 ? &above.back() : nullptr; }
  std::string heading() const { return header() && column < header()->size() ? (*header())[column] : ""; }
  bool counts_classes() const {
    return numbered > 0 && (*numbers.begin() <= 1 || number_heading(heading()) <= NumberHeading::Counter);
  }
  bool is_whole() const { return numbers.size() == body.size(); }

  size_t column, numbered = 0;
  /// Titles and the header, and the rows from the first that has a number on.
  std::span<const CsvRow> above, body;
  std::set<int64_t> numbers;
};

// The column with a heading that says so, or else the last that holds text.
size_t name_column(const LabelTable& table, const CsvRow& header) {
  std::pair<bool, size_t> best_rank = {true, SIZE_MAX};
  size_t best = 0;
  for (size_t column = 0; column < std::min(header.size(), kMaxColumns); ++column) {
    const auto has_text = [&](const CsvRow& row) { return column < row.size() && !class_number(row[column]); };
    const std::pair rank(std::ranges::none_of(table.body, has_text), name_heading_rank(header[column]));
    if (column == table.column || rank > best_rank) continue;
    best_rank = rank;
    best = column;
  }
  return best;
}

// Cells that no heading claims belong to a name that has the delimiter in it, and was typed without quotes.
ClassNames names_of(const LabelTable& table, std::string_view glue) {
  const CsvRow* header = table.header();
  const size_t first = header ? name_column(table, *header) : table.column == 0 ? 1 : 0;
  const size_t end = header       ? (first + 1 == header->size() ? SIZE_MAX : first + 1)
                     : first == 0 ? table.column
                                  : SIZE_MAX;
  ClassNames names;
  for (const CsvRow& row : table.body) {
    const std::optional<int64_t> number = table.number_in(row);
    if (!number)
      fail_with_hint(fmt::format("the row '{}' has no class number", join(row, glue)), "number it or delete it");
    const size_t stop = std::min(end, row.size()), start = std::min(first, stop);
    const std::string name = unquoted(join(std::span(row).subspan(start, stop - start), glue));
    if (const auto [entry, is_new] = names.emplace(*number, name); !is_new && entry->second != name) {
      fail_with_hint(fmt::format("class {} is both '{}' and '{}'", *number, entry->second, name),
                     "give each class one row; if the numbers are part of the names, give a JSON list");
    }
  }
  if (std::ranges::all_of(names, [](const auto& entry) { return entry.second.empty(); }))
    fail("its rows have no names");
  return names;
}

// Of the columns that could hold the classes' numbers, the least is the likeliest.
auto rank_of(const LabelTable& table) {
  using enum NumberHeading;
  NumberHeading kind = number_heading(table.heading());
  const auto is_text = [](const std::string& cell) { return !cell.empty() && !class_number(cell); };
  // In "id,label" with digits for names, the label is the name.
  if (is_name_heading(table.heading()) && std::ranges::none_of(table.body.back(), is_text)) kind = OtherId;
  // "No." may count the rows as well as the classes.
  if (kind == Counter) kind = Unknown;
  return std::tuple(kind == Unknown, !table.is_whole(), kind);
}

void require_same_numbers(const LabelTable& one, const LabelTable& other) {
  const auto agree = [&](const CsvRow& row) { return one.number_in(row) == other.number_in(row); };
  if (std::ranges::all_of(one.body, agree)) return;
  const auto title = [](const LabelTable& table) {
    return fmt::format("column {}{}", table.column + 1, table.heading().empty() ? "" : " ('" + table.heading() + "')");
  };
  fail_with_hint(fmt::format("either {} or {} could be the class numbers, and they differ", title(one), title(other)),
                 "give the right one the heading 'class_index', or delete the other");
}

std::optional<LabelTable> find_table(const CsvRows& rows) {
  size_t columns = 0, wide_rows = 0;
  for (const CsvRow& row : rows) {
    columns = std::max(columns, std::min(row.size(), kMaxColumns));
    wide_rows += row.size() > 1;
  }
  std::vector<LabelTable> candidates;
  for (size_t column = 0; column < columns; ++column) {
    LabelTable table(rows, column);
    const bool is_mostly_numbered = 2 * table.numbered > table.body.size() && 2 * wide_rows > table.body.size();
    const bool has_header = table.header() && std::ranges::any_of(*table.header(), is_known_heading);
    if (!table.counts_classes() || !is_mostly_numbered || (!has_header && table.above.size() >= table.numbered))
      continue;
    candidates.push_back(std::move(table));
  }
  if (candidates.empty()) return std::nullopt;
  const LabelTable& best = *std::ranges::min_element(candidates, {}, rank_of);
  for (const LabelTable& other : candidates) {
    // Of only two columns, one is the names.
    if (columns > 2 && rank_of(other) == rank_of(best)) require_same_numbers(best, other);
  }
  return best;
}

// Two cells from each line such as "3 cat", "3. cat" or "3: 'cat',"; with `is_number_last`, from "cat 3" or "cat: 3".
CsvRows list_rows(const std::string& text, bool is_number_last) {
  constexpr std::string_view kGap = " \t:=";
  CsvRows rows;
  for (const std::string& whole : split(text, '\n')) {
    const std::string_view line = trimmed(whole, " \t{},;");
    if (line.empty() || line.starts_with('#')) continue;
    const size_t gap = is_number_last ? line.find_last_of(kGap) : line.find_first_of(kGap);
    if (gap == line.npos) {
      if (!rows.empty() || !is_known_heading(line)) rows.push_back({std::string(line)});
      continue;
    }
    const std::string_view left = line.substr(0, gap), right = line.substr(gap);
    const std::string number = unquoted(trimmed(is_number_last ? right : left, " \t:=.)"));
    const std::string name(trimmed(is_number_last ? left : right, kGap));
    const bool is_header = is_known_heading(number) && (name.empty() || is_known_heading(name));
    const bool is_title = whole.ends_with(':') && !class_number(number);
    if (!rows.empty() || !(is_header || is_title)) rows.push_back({number, name});
  }
  return rows;
}

}  // namespace

std::string_view trimmed(std::string_view text, std::string_view unwanted) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

std::string unquoted(std::string_view text) {
  text = trimmed(text);
  if (text.size() < 2 || (text[0] != '"' && text[0] != '\'') || text.back() != text[0]) return std::string(text);
  const CsvRows rows = text[0] == '"' ? read_csv(text, ',') : CsvRows();
  return rows.size() == 1 && rows[0].size() == 1 ? rows[0][0] : std::string(text.substr(1, text.size() - 2));
}

std::optional<int64_t> class_number(std::string_view text) {
  std::string plain(trimmed(text));
  if (plain.ends_with(",0") || plain.ends_with(",00")) plain.erase(plain.rfind(','));
  double number = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
  const bool is_class =
      error == std::errc() && *end == '\0' && number >= 0 && number <= INT32_MAX && number == std::floor(number);
  return is_class ? std::optional(int64_t(number)) : std::nullopt;
}

ClassNames read_label_table(const std::string& text) {
  for (const std::string_view glue : {"\t", "; ", ", ", "|"}) {
    CsvRows rows = read_csv(text, glue[0]);
    // A comment, unless it is the header.
    std::erase_if(
        rows, [](const CsvRow& row) { return row[0].starts_with('#') && !std::ranges::any_of(row, is_known_heading); });
    if (const std::optional<LabelTable> table = find_table(rows)) return names_of(*table, glue);
  }
  for (const bool is_number_last : {false, true}) {
    const CsvRows rows = list_rows(text, is_number_last);
    const LabelTable list(rows, 0);
    const auto is_named = [](const CsvRow& row) { return row.size() == 2; };
    if (!list.counts_classes() || list.numbered < rows.size() || !std::ranges::all_of(rows, is_named)) continue;
    if (!is_number_last) return names_of(list, " ");
    // "Stage 1" and "Apollo 11" are names, so a number at the end counts only if it plainly tells classes apart.
    std::set<std::string> names;
    for (const CsvRow& row : rows) names.insert(row[1]);
    const bool has_no_gaps = *list.numbers.rbegin() - *list.numbers.begin() + 1 == std::ssize(rows);
    if (list.is_whole() && has_no_gaps && names.size() == rows.size()) return names_of(list, " ");
  }
  return {};
}

}  // namespace tract
