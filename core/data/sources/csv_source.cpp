// CSV and TSV, as spreadsheets and scripts write them.
#include <strings.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/data/csv.h"
#include "core/data/sources/table_source.h"

namespace tract {
namespace {

// A quote that stays open for longer than this is taken for a stray one.
constexpr size_t kMaxQuotedBytes = 16 << 20;

struct CsvHeader {
  size_t lines_above = 0;
  char delimiter = ',';
  CsvRow headings;
};

// The line and the delimiter that name the most inputs, so that titles and Excel's "sep=;" are passed over.
CsvHeader find_header(LineReader& reader, const ColumnNames& names, bool has_decimal_comma) {
  // The first is that of a single column.
  const bool is_tsv = reader.path().ends_with(".tsv") || reader.path().ends_with(".TSV");
  const std::string_view delimiters = is_tsv ? "\t,;|" : has_decimal_comma ? ";\t,|" : ",;\t|";
  CsvHeader best;
  size_t most_known = 0;
  for (size_t i = 0; i < TableSource::kHeadLines && reader.peek(i); ++i) {
    for (const char delimiter : delimiters) {
      CsvRow cells = split_csv_row(reader.peek(i)->text, delimiter, CsvQuotes::Lenient).cells;
      while (!cells.empty() && cells.back().empty()) cells.pop_back();
      const size_t known = names.count_known(cells);
      const bool is_wider = cells.size() > best.headings.size() && (i == best.lines_above || most_known == 0);
      if (known < most_known || (known == most_known && !is_wider)) continue;
      best = {i, delimiter, std::move(cells)};
      most_known = known;
    }
  }
  if (best.headings.empty()) fail("'{}' is empty", reader.path());
  return best;
}

// Whether the mark in a number can only be a decimal one. That in "1,234" or "1.234" may also separate thousands.
bool has_decimal_mark(std::string_view cell, char mark) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const size_t at = cell.find(mark);
  if (at == cell.npos || at != cell.rfind(mark) || cell.find_first_not_of("0123456789eE+-", at + 1) != cell.npos ||
      cell.find_first_not_of("0123456789") != at)
    return false;
  return at > 3 || cell[0] == '0' || cell.size() - at != 4;
}

class CsvSource : public TableSource {
 public:
  CsvSource(std::unique_ptr<LineReader> reader, const ColumnNames& names, bool may_lack_inputs, bool has_decimal_comma)
      : TableSource(std::move(reader), may_lack_inputs), has_decimal_comma_(has_decimal_comma) {
    CsvHeader header = find_header(*reader_, names, has_decimal_comma);
    delimiter_ = header.delimiter;
    for (size_t i = 0; i < header.lines_above; ++i) titles_ += !reader_->peek(i)->is_blank();
    reader_->skip(header.lines_above + 1);
    columns_.emplace(reader_->path(), std::move(header.headings), names);
  }

  void bind(const Model& model, const std::vector<bool>& is_open) override {
    if (delimiter_ != ',' && !has_decimal_comma_) has_decimal_comma_ = shows_decimal_commas(model, is_open);
    columns_->bind(model, is_open, may_lack_inputs_, has_decimal_comma_);
  }

  bool next(SampleRecord& record) override {
    const std::string filler = {' ', '\t', delimiter_};
    for (TextLine line; reader_->next(line);) {
      if (line.text.find_first_not_of(filler) == std::string::npos) {
        empty_rows_ += !line.is_blank();
        continue;
      }
      record.id.line = line.number;
      ends_in_total_ = strncasecmp(line.text.c_str() + line.text.starts_with('"'), "total", 5) == 0;
      if (line.text.find('"') != std::string::npos) add_quoted_lines(line.text);
      record.parts.push_back(std::move(line.text));
      return true;
    }
    return false;
  }

  void decode(const SampleRecord& record, DataSample& sample, std::vector<InputFile>* /*files*/) const override {
    const CsvRow cells = cells_of(record.parts[0]);
    for (const size_t column : columns_->kept) sample.kept_cells.push_back(cells[column]);
    std::vector<std::string_view> own;
    for (const ColumnMap::Feed& feed : columns_->feeds) {
      own.resize(feed.columns.size());
      for (size_t i = 0; i < own.size(); ++i) own[i] = cells[feed.columns[i]];
      sample.runs[0][feed.input] = feed.parser.parse_cells(own);
    }
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = columns_->notes();
    const std::string& path = reader_->path();
    if (titles_ > 0)
      notes.push_back(fmt::format("left out {} above the header of '{}'", counted(titles_, "line"), path));
    if (empty_rows_ > 0) notes.push_back(fmt::format("left out {} of '{}'", counted(empty_rows_, "empty row"), path));
    if (ends_in_total_)
      notes.push_back(fmt::format("the last row of '{}' may hold totals, and is taken as a sample", path));
    if (has_decimal_comma_) notes.push_back(fmt::format("'{}' is read with decimal commas", path));
    return notes;
  }

 private:
  // A row with too few cells may lack any of them, so none can be trusted.
  bool fits(const CsvSplit& row) const {
    const size_t width = columns_->headings().size();
    return row.status == CsvSplit::Status::Whole && row.cells.size() >= width &&
           std::ranges::all_of(std::span(row.cells).subspan(width), &std::string::empty);
  }

  CsvRow cells_of(const std::string& text) const {
    CsvSplit row = split_csv_row(text, delimiter_, CsvQuotes::Lenient);
    if (fits(row)) return std::move(row.cells);
    // Many programs that write tabs know nothing of quotes.
    if (CsvSplit plain = split_csv_row(text, delimiter_, CsvQuotes::None); delimiter_ == '\t' && fits(plain))
      return std::move(plain.cells);
    if (row.status != CsvSplit::Status::Whole)
      fail_with_hint("a quote is not closed", "write a quote inside a quoted cell as two quotes");
    const size_t width = columns_->headings().size();
    fail_with_hint(fmt::format("it has {}, and the header has {}", counted(std::ssize(row.cells), "cell"), width),
                   row.cells.size() > width ? "put a cell that holds the delimiter in quotes" : "");
  }

  // A quoted cell may hold line breaks. The lines that follow join the row only if that makes it whole, so that a stray
  // quote spoils no other row.
  void add_quoted_lines(std::string& text) {
    if (split_csv_row(text, delimiter_, CsvQuotes::Strict).status != CsvSplit::Status::OpenQuote) return;
    std::string joined = text;
    for (size_t i = 0; joined.size() < kMaxQuotedBytes && reader_->peek(i); ++i) {
      const std::string& line = reader_->peek(i)->text;
      (joined += '\n') += line;
      const CsvSplit::Status status = split_csv_row('"' + line, delimiter_, CsvQuotes::Strict).status;
      if (status == CsvSplit::Status::OpenQuote) continue;
      if (!fits(split_csv_row(joined, delimiter_, CsvQuotes::Strict))) return;
      text = std::move(joined);
      return reader_->skip(i + 1);
    }
  }

  // Only the cells that are single numbers count, as a list has commas too.
  bool shows_decimal_commas(const Model& model, const std::vector<bool>& is_open) {
    ColumnMap columns = *columns_;
    columns.bind(model, is_open, may_lack_inputs_, false);
    int64_t commas = 0, points = 0;
    for (size_t i = 0; i < kHeadLines && reader_->peek(i); ++i) {
      const CsvSplit row = split_csv_row(reader_->peek(i)->text, delimiter_, CsvQuotes::Lenient);
      if (!fits(row)) continue;
      for (const ColumnMap::Feed& feed : columns.feeds) {
        if (!feed.parser.reads_single_numbers()) continue;
        for (const size_t column : feed.columns) {
          commas += has_decimal_mark(row.cells[column], ',');
          points += has_decimal_mark(row.cells[column], '.');
        }
      }
    }
    return commas > points;
  }

  char delimiter_ = ',';
  bool has_decimal_comma_, ends_in_total_ = false;
  int64_t titles_ = 0, empty_rows_ = 0;
};

}  // namespace

std::unique_ptr<SampleSource> open_csv(std::unique_ptr<LineReader> reader, const ColumnNames& names,
                                       bool may_lack_inputs, bool has_decimal_comma) {
  return std::make_unique<CsvSource>(std::move(reader), names, may_lack_inputs, has_decimal_comma);
}

}  // namespace tract
