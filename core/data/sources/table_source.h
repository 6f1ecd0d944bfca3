#pragma once

#include "core/data/sources/columns.h"
#include "core/data/sources/line_reader.h"
#include "core/data/sources/sample_source.h"

namespace tract {

/// What the kinds of table share: a sample for each row, and columns that feed the inputs which they name.
class TableSource : public SampleSource {
 public:
  /// How far into the file its header, and the way that it writes numbers, are looked for.
  static constexpr size_t kHeadLines = 100;

  TableSource(std::unique_ptr<LineReader> reader, bool may_lack_inputs)
      : reader_(std::move(reader)), may_lack_inputs_(may_lack_inputs) {}

  std::vector<std::string> offered() const override { return columns_->input_names(); }
  std::string describe(const SampleId& id) const override;
  std::optional<double> share_read() const override { return reader_->share_read(); }
  bool has_fixed_shape(size_t input) const override;

 protected:
  std::unique_ptr<LineReader> reader_;
  bool may_lack_inputs_;
  std::optional<ColumnMap> columns_;
};

std::unique_ptr<SampleSource> open_csv(std::unique_ptr<LineReader> reader, const ColumnNames& names,
                                       bool may_lack_inputs, bool has_decimal_comma);
std::unique_ptr<SampleSource> open_json_lines(std::unique_ptr<LineReader> reader, const ColumnNames& names,
                                              bool may_lack_inputs);

}  // namespace tract
