#pragma once

#include "core/base/staged_file.h"
#include "core/data/sample.h"
#include "core/facts/fact.h"
#include "core/inspect/outputs/output_ranker.h"

namespace tract {

/// The results of a data set as a file with a row for each sample. It is written as they come, and appears at `finish`.
class ResultTable {
 public:
  struct Layout {
    std::vector<std::string> outputs;
    /// Of each output, as far as they hold for every sample. See `Batching::output_facts`.
    Facts facts;
    std::vector<std::string> kept_columns;
    /// Null to rank no classes. It must outlive the table.
    OutputRanker* ranker = nullptr;
    /// Whether all the scores of a ranked output are written too.
    bool keeps_scores = false;
  };

  /// JSON Lines if the name ends in .jsonl, .ndjson or .json; TSV for .tsv; and otherwise CSV.
  ResultTable(const std::string& path, Layout layout);

  /// Why the outputs of a good sample do not fit the columns, if they do not.
  std::optional<Error> misfit(const DataSample& sample) const;
  /// The sample has outputs that fit, or an error.
  void add(const DataSample& sample);
  void finish();

 private:
  struct Output {
    size_t position = 0;
    std::string name;
    /// How many columns its values fill. Missing if their number varies; they are then a list in one cell.
    std::optional<int64_t> columns;
    bool shows_values = true;
    /// The best classes that are shown.
    size_t ranks = 0;
    /// False if it holds class numbers, which the labels only name.
    bool has_scores = false;
    bool has_labels = false;
  };

  void begin(const DataSample* first);
  void write_header();
  void write_cells(const DataSample& sample);
  void write_object(const DataSample& sample);
  void add_value_cells(const Output& output, const Tensor& value);
  void add_rank_cells(const Output& output, const Tensor& value);
  std::vector<std::string> headings_of(const Output& output) const;
  Ranking ranking_of(const Output& output, const Tensor& value) const;
  std::string unused_heading(std::string wanted) const;

  Layout layout_;
  /// Missing for JSON Lines.
  std::optional<char> delimiter_;
  StagedFile file_;
  std::vector<Output> outputs_;
  std::string sample_heading_, error_heading_;
  size_t result_columns_ = 0;
  bool has_begun_ = false;
  /// The bad samples before the first good one, which settles the columns.
  std::vector<DataSample> waiting_;
  std::string row_;
};

}  // namespace tract
