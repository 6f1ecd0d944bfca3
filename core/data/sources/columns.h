#pragma once

#include "core/data/data_set_options.h"
#include "core/data/sources/value_parser.h"
#include "core/model/model.h"

namespace tract {

/// Tells which inputs the headings of a table name: `x`, or `x_0`, `x[0]`, `x.0` or `x0` for one element.
class ColumnNames {
 public:
  struct Match {
    NamedId input;
    /// Missing for a column that holds all of the input.
    std::optional<int64_t> element;
  };

  ColumnNames(const ModelFile& file, const ModelOptions& options, const DataSetOptions& data);

  std::optional<Match> match(std::string_view heading) const;
  /// How many of the headings name an input, or are named by the options. A header has the most.
  size_t count_known(const std::vector<std::string>& headings) const;

  /// Those that `DataSetOptions::columns` names, with their headings.
  std::vector<std::pair<NamedId, std::vector<std::string>>> chosen;
  std::vector<std::string> kept;

 private:
  const NamedId* find(std::string_view name) const;

  std::map<std::string, NamedId, std::less<>> by_name_;
  /// Missing where two inputs differ only in case.
  std::map<std::string, std::optional<NamedId>> by_lower_case_;
};

/// The columns of one table that feed each input.
class ColumnMap {
 public:
  struct Feed {
    size_t input;
    std::vector<size_t> columns;
    ValueParser parser;
  };

  /// A header that leaves in doubt which columns feed an input is an Error.
  ColumnMap(std::string path, std::vector<std::string> headings, const ColumnNames& names);

  const std::vector<std::string>& headings() const { return headings_; }
  std::vector<std::string> input_names() const;

  /// Fills in `feeds`. An open input that no column names is an Error, unless the table `may_lack_inputs`.
  void bind(const Model& model, const std::vector<bool>& is_open, bool may_lack_inputs, bool has_decimal_comma);
  /// Which columns feed nothing, if there are any.
  std::vector<std::string> notes() const;

  std::vector<Feed> feeds;
  /// The positions of the columns that are passed on.
  std::vector<size_t> kept;

 private:
  size_t position_of(const std::string& heading) const;
  [[noreturn]] void refuse_missing(const std::string& input, const Fact& fact) const;

  std::string path_;
  std::vector<std::string> headings_;
  std::map<TensorId, std::pair<std::string, std::vector<size_t>>> by_input_;
};

}  // namespace tract
