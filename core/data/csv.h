#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tract {

using CsvRow = std::vector<std::string>;

/// The cells without their quotes or the spaces around them. Empty cells at the end of a row, and empty rows, are left
/// out.
std::vector<CsvRow> read_csv(std::string_view text, char delimiter);

/// How to take the quotes in a row.
enum class CsvQuotes {
  /// As RFC 4180 has them.
  Strict,
  /// One that neither starts nor ends a cell is text, as in `5" disk`.
  Lenient,
  /// All are text.
  None,
};

struct CsvSplit {
  enum class Status { Whole, OpenQuote, StrayQuote };

  CsvRow cells;
  Status status = Status::Whole;
};

/// The cells of one row, empty ones included.
CsvSplit split_csv_row(std::string_view text, char delimiter, CsvQuotes quotes);

/// Text as a cell, in quotes if it needs them. What a spreadsheet would take for a formula gets an apostrophe in front.
std::string csv_text_cell(std::string_view text);

}  // namespace tract
