#include "core/inspect/outputs/result_table.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <utility>

#include "core/data/csv.h"
#include "core/inspect/outputs/value_text.h"

namespace tract {
namespace {

std::optional<char> delimiter_for(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& letter : extension) letter = char(std::tolower(uint8_t(letter)));
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return std::nullopt;
  if (extension == ".xlsx" || extension == ".xls" || extension == ".parquet" || extension == ".npz" ||
      extension == ".gz")
    fail_with_hint<UsageError>(fmt::format("a table cannot be written as {}", extension), "use .csv, .tsv or .jsonl");
  return extension == ".tsv" ? '\t' : ',';
}

// A cell that is passed on may be a number, which has to stay one.
std::string kept_cell(const std::string& text) {
  double number = 0;
  const bool is_number =
      std::from_chars(text.data(), text.data() + text.size(), number).ptr == text.data() + text.size();
  return is_number ? text : csv_text_cell(text);
}

enum class RankPart { Class, Score, Label };

void append_rank_part(std::string& json, const RankedClass& ranked, RankPart part, Type type) {
  if (part == RankPart::Class) json += std::to_string(ranked.index);
  if (part == RankPart::Score) append_json_values(json, Tensor::scalar(ranked.score.value_or(0)).cast(type));
  if (part == RankPart::Label) append_json_string(json, ranked.label.value_or(""));
}

// One part of the class at that rank; for an output of several rows, a list of them.
std::string rank_cell(const Ranking& ranking, size_t rank, RankPart part, Type type) {
  if (ranking.empty() || rank >= ranking[0].size()) return {};
  if (ranking.size() == 1 && part == RankPart::Label) return csv_text_cell(ranking[0][rank].label.value_or(""));
  std::string json;
  for (const std::vector<RankedClass>& row : ranking) {
    if (!json.empty()) json += ',';
    append_rank_part(json, row[rank], part, type);
  }
  return ranking.size() == 1 ? json : csv_text_cell('[' + json + ']');
}

void append_ranking(std::string& json, const Ranking& ranking, Type type) {
  if (ranking.size() != 1) json += '[';
  for (const std::vector<RankedClass>& row : ranking) {
    json += &row == ranking.data() ? "[" : ",[";
    for (const RankedClass& ranked : row) {
      append_rank_part(json += &ranked == row.data() ? R"({"class":)" : R"(,{"class":)", ranked, RankPart::Class, type);
      if (ranked.score) append_rank_part(json += R"(,"score":)", ranked, RankPart::Score, type);
      if (ranked.label) append_rank_part(json += R"(,"label":)", ranked, RankPart::Label, type);
      json += '}';
    }
    json += ']';
  }
  if (ranking.size() != 1) json += ']';
}

}  // namespace

ResultTable::ResultTable(const std::string& path, Layout layout)
    : layout_(std::move(layout)), delimiter_(delimiter_for(path)), file_(path) {
  for (size_t i = 0; i < layout_.outputs.size(); ++i) {
    const std::optional<int64_t> size = layout_.facts[i].size().integer();
    outputs_.push_back({i, layout_.outputs[i], size == 0 ? std::nullopt : size});
  }
}

std::optional<Error> ResultTable::misfit(const DataSample& sample) const {
  const auto refusal = [](const std::string& cause, std::string hint) {
    Error error(cause);
    error.hint = std::move(hint);
    return error;
  };
  if (sample.outputs.size() > 1) return refusal("it has turns, which do not fit a row", "use --save-outputs-npz");
  for (size_t i = 0; delimiter_ && i < outputs_.size(); ++i) {
    const int64_t size = sample.outputs[0][i].size();
    if (outputs_[i].columns.value_or(size) == size) continue;
    return refusal(fmt::format("its output '{}' has {} values, and the table has columns for {}", outputs_[i].name,
                               size, *outputs_[i].columns),
                   "save the table as .jsonl");
  }
  return std::nullopt;
}

void ResultTable::add(const DataSample& sample) {
  if (!has_begun_ && sample.error) return waiting_.push_back(sample);
  if (!has_begun_) begin(&sample);
  row_.clear();
  delimiter_ ? write_cells(sample) : write_object(sample);
  file_.append(row_ += '\n');
}

void ResultTable::finish() {
  if (!has_begun_) begin(nullptr);
  file_.commit();
}

void ResultTable::begin(const DataSample* first) {
  has_begun_ = true;
  for (size_t i = 0; first && layout_.ranker && i < outputs_.size(); ++i) {
    const Tensor& value = first->outputs[0][i];
    const Ranking ranking = layout_.ranker->rank(i, value);
    if (ranking.empty()) continue;
    Output& output = outputs_[i];
    output.has_scores = ranking[0][0].score.has_value();
    output.has_labels = layout_.ranker->has_labels(i);
    if (output.has_scores && value.dim(-1) == 1) continue;  // a single number is no choice of classes
    output.ranks = ranking[0].size();
    output.shows_values = layout_.keeps_scores || !output.has_scores || ranking.size() > 1;
  }
  for (std::string& heading : layout_.kept_columns) heading = unused_heading(std::exchange(heading, {}));
  sample_heading_ = unused_heading("sample");
  error_heading_ = unused_heading("error");
  if (delimiter_) write_header();
  for (const DataSample& sample : std::exchange(waiting_, {})) add(sample);
}

// The outputs keep their names, and any other column gives way.
std::string ResultTable::unused_heading(std::string wanted) const {
  const auto has_it = [&](const Output& output) {
    return output.name == wanted || std::ranges::count(headings_of(output), wanted) > 0;
  };
  while (std::ranges::any_of(outputs_, has_it) || std::ranges::count(layout_.kept_columns, wanted))
    wanted.insert(0, "_");
  return wanted;
}

std::vector<std::string> ResultTable::headings_of(const Output& output) const {
  std::vector<std::string> headings;
  for (size_t rank = 1; rank <= output.ranks; ++rank) {
    const std::string start = output.has_scores ? fmt::format("{}_top{}_", output.name, rank) : output.name + "_";
    if (output.has_labels) headings.push_back(start + "label");
    if (output.has_scores) headings.insert(headings.end(), {start + "class", start + "score"});
  }
  if (!output.shows_values) return headings;
  if (output.columns.value_or(1) == 1) headings.push_back(output.name);
  for (int64_t i = 0; output.columns > 1 && i < output.columns; ++i)
    headings.push_back(fmt::format("{}_{}", output.name, i));
  return headings;
}

void ResultTable::write_header() {
  std::string header = csv_text_cell(sample_heading_);
  const auto add_heading = [&](const std::string& heading) { (header += *delimiter_) += csv_text_cell(heading); };
  std::ranges::for_each(layout_.kept_columns, add_heading);
  for (const Output& output : outputs_) {
    const std::vector<std::string> headings = headings_of(output);
    result_columns_ += headings.size();
    std::ranges::for_each(headings, add_heading);
  }
  add_heading(error_heading_);
  file_.append(header + '\n');
}

Ranking ResultTable::ranking_of(const Output& output, const Tensor& value) const {
  Ranking ranking = output.ranks > 0 ? layout_.ranker->rank(output.position, value) : Ranking();
  return !ranking.empty() && ranking[0][0].score.has_value() == output.has_scores ? std::move(ranking) : Ranking();
}

void ResultTable::write_cells(const DataSample& sample) {
  row_ += csv_text_cell(sample.id.name());
  for (size_t i = 0; i < layout_.kept_columns.size(); ++i)
    (row_ += *delimiter_) += i < sample.kept_cells.size() ? kept_cell(sample.kept_cells[i]) : "";
  if (sample.error) {
    row_.append(result_columns_ + 1, *delimiter_) += csv_text_cell(sample.error->message());
    return;
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    add_rank_cells(outputs_[i], sample.outputs[0][i]);
    if (outputs_[i].shows_values) add_value_cells(outputs_[i], sample.outputs[0][i]);
  }
  row_ += *delimiter_;
}

void ResultTable::add_rank_cells(const Output& output, const Tensor& value) {
  const Ranking ranking = ranking_of(output, value);
  for (size_t rank = 0; rank < output.ranks; ++rank) {
    for (const RankPart part : {RankPart::Label, RankPart::Class, RankPart::Score}) {
      if (part == RankPart::Label ? output.has_labels : output.has_scores)
        (row_ += *delimiter_) += rank_cell(ranking, rank, part, value.type());
    }
  }
}

void ResultTable::add_value_cells(const Output& output, const Tensor& value) {
  if (!output.columns && (value.size() != 1 || value.rank() > 1)) {
    std::string list;
    append_json_values(list, value);
    (row_ += *delimiter_) += csv_text_cell(list);
    return;
  }
  for (int64_t i = 0; i < value.size(); ++i) {
    row_ += *delimiter_;
    value.type() == Type::String ? void(row_ += csv_text_cell(value.values<std::string>()[i]))
                                 : append_number(row_, value, i);
  }
}

void ResultTable::write_object(const DataSample& sample) {
  const auto add_key = [&](const std::string& key) -> std::string& {
    append_json_string(row_ += row_.empty() ? '{' : ',', key);
    return row_ += ':';
  };
  add_key(sample_heading_);
  sample.id.file.empty() ? void(row_ += sample.id.name()) : append_json_string(row_, sample.id.file);
  for (size_t i = 0; i < sample.kept_cells.size(); ++i)
    append_json_string(add_key(layout_.kept_columns[i]), sample.kept_cells[i]);
  if (sample.error) append_json_string(add_key(error_heading_), sample.error->message());
  for (size_t i = 0; i < outputs_.size() && !sample.error; ++i) {
    const Output& output = outputs_[i];
    const Tensor& value = sample.outputs[0][i];
    if (output.ranks > 0) append_ranking(add_key(output.name + "_top"), ranking_of(output, value), value.type());
    if (output.shows_values) append_json_values(add_key(output.name), value);
  }
  row_ += '}';
}

}  // namespace tract
