#include "core/data/csv.h"

#include <csv.h>

#include <algorithm>
#include <new>

namespace tract {
namespace {

class CsvParser {
 public:
  CsvParser(std::string_view text, char delimiter, CsvQuotes quotes) {
    csv_init(&parser_, CSV_STRICT_FINI | (quotes == CsvQuotes::Strict ? CSV_STRICT : 0));
    csv_set_delim(&parser_, delimiter);
    if (quotes == CsvQuotes::None) csv_set_quote(&parser_, '\n');  // which no single line holds
    csv_set_blk_size(&parser_, text.size() + 1);  // it grows by steps of this size, and a cell may be all of the text
    if (csv_parse(&parser_, text.data(), text.size(), add_cell, end_row, this) != text.size()) {
      if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
      status = CsvSplit::Status::StrayQuote;
    } else if (csv_fini(&parser_, add_cell, end_row, this) != 0) {
      status = CsvSplit::Status::OpenQuote;
      csv_set_opts(&parser_, 0);
      csv_fini(&parser_, add_cell, end_row, this);
    }
  }
  CsvParser(const CsvParser&) = delete;
  ~CsvParser() { csv_free(&parser_); }

  std::vector<CsvRow> rows;
  CsvSplit::Status status = CsvSplit::Status::Whole;

 private:
  static void add_cell(void* cell, size_t size, void* self) {
    static_cast<CsvParser*>(self)->row_.emplace_back(std::string_view(static_cast<const char*>(cell), size));
  }
  static void end_row(int /*terminator*/, void* self) {
    auto& parser = *static_cast<CsvParser*>(self);
    parser.rows.emplace_back().swap(parser.row_);
  }

  csv_parser parser_{};
  CsvRow row_;
};

}  // namespace

std::vector<CsvRow> read_csv(std::string_view text, char delimiter) {
  std::vector<CsvRow> rows = std::move(CsvParser(text, delimiter, CsvQuotes::Lenient).rows);
  for (CsvRow& row : rows) {
    while (!row.empty() && row.back().empty()) row.pop_back();
  }
  std::erase(rows, CsvRow());
  return rows;
}

CsvSplit split_csv_row(std::string_view text, char delimiter, CsvQuotes quotes) {
  CsvParser parser(text, delimiter, quotes);
  if (parser.rows.size() > 1) return {{}, CsvSplit::Status::StrayQuote};
  return {parser.rows.empty() ? CsvRow() : std::move(parser.rows[0]), parser.status};
}

std::string csv_text_cell(std::string_view text) {
  const size_t start = std::min(text.find_first_not_of(" \t\r\n"), text.size());
  std::string cell = text.substr(start, 1).find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0 ? "'" : "";
  cell += text;
  // Any of the usual delimiters, as a spreadsheet may split at another than the one that was meant.
  if (cell.find_first_of("\",;\t\r\n") == std::string::npos && start == 0 && !cell.ends_with(' ')) return cell;
  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

}  // namespace tract
