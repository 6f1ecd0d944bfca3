#include "core/inspect/outputs/csv.h"

#include <csv.h>

#include <memory>
#include <new>

namespace tract {

std::vector<CsvRow> read_csv(std::string_view text, char delimiter) {
  using Rows = std::vector<CsvRow>;
  const auto add_cell = [](void* cell, size_t size, void* rows) {
    static_cast<Rows*>(rows)->back().emplace_back(std::string_view(static_cast<const char*>(cell), size));
  };
  const auto end_row = [](int /*terminator*/, void* rows) {
    CsvRow& row = static_cast<Rows*>(rows)->back();
    while (!row.empty() && row.back().empty()) row.pop_back();
    if (!row.empty()) static_cast<Rows*>(rows)->emplace_back();
  };
  csv_parser parser{};
  csv_init(&parser, 0);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> buffer(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, text.size() + 1);  // it grows by steps of this size, and a cell may be all of the text
  Rows rows(1);
  if (csv_parse(&parser, text.data(), text.size(), add_cell, end_row, &rows) != text.size()) throw std::bad_alloc();
  csv_fini(&parser, add_cell, end_row, &rows);
  rows.pop_back();
  return rows;
}

}  // namespace tract
