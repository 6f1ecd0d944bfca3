// JSON Lines: an object on each line, whose keys are the columns.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/base/text.h"
#include "core/data/sources/table_source.h"

namespace tract {
namespace {

// The value of one key, with its numbers as they were written, so that they are read as those of a CSV file are.
struct JsonField {
  std::vector<std::string> words;
  /// The lengths of its nested lists; empty for a single value.
  Shape nesting;
  /// Why it is no array, if it is none.
  const char* fault = nullptr;
};
using JsonRow = std::map<std::string, JsonField>;

class JsonRowReader : public nlohmann::json_sax<nlohmann::json> {
 public:
  static JsonRow read(const std::string& text) {
    JsonRowReader reader;
    if (!nlohmann::json::sax_parse(text, &reader)) throw Error(reader.fault_);
    return std::move(reader.row_);
  }

  bool null() override { return spoil("holds null"); }
  bool boolean(bool value) override { return add(value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(uint64_t value) override { return add(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& text) override { return add(text); }
  bool string(std::string& text) override { return add(text); }
  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(size_t /*size*/) override { return objects_++ == 0 || spoil("holds an object"); }
  bool end_object() override { return objects_-- > 0; }
  bool key(std::string& name) override {
    if (objects_ > 1) return true;
    const auto [entry, is_new] = row_.try_emplace(name);
    field_ = &entry->second;
    return is_new || spoil("is there twice");
  }

  bool start_array(size_t /*size*/) override {
    if (!field_) return false;
    if (!lengths_.empty()) ++lengths_.back();
    lengths_.push_back(0);
    if (lengths_.size() <= field_->nesting.size()) return true;
    field_->nesting.push_back(kUnseen);
    return field_->words.empty() || spoil(kRagged);
  }
  bool end_array() override {
    const int64_t length = lengths_.back();
    lengths_.pop_back();
    int64_t& known = field_->nesting[lengths_.size()];
    if (known == kUnseen) known = length;
    return known == length || spoil(kRagged);
  }

  bool parse_error(size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) override {
    fault_ = fmt::format("it is not valid JSON, from byte {} on", position);
    return false;
  }

 private:
  static constexpr int64_t kUnseen = -1;
  static constexpr const char* kRagged = "holds lists of different lengths";

  bool add(std::string word) {
    if (!field_) return false;
    if (!lengths_.empty()) ++lengths_.back();
    field_->words.push_back(std::move(word));
    return lengths_.size() == field_->nesting.size() || spoil(kRagged);
  }

  // Reading goes on, as the key may feed nothing.
  bool spoil(const char* fault) {
    if (field_ && !field_->fault) field_->fault = fault;
    return field_ != nullptr;
  }

  JsonRow row_;
  JsonField* field_ = nullptr;
  int64_t objects_ = 0;
  /// Of the lists that are open.
  Shape lengths_;
  std::string fault_ = "it is not a JSON object";
};

class JsonLinesSource : public TableSource {
 public:
  JsonLinesSource(std::unique_ptr<LineReader> reader, const ColumnNames& names, bool may_lack_inputs)
      : TableSource(std::move(reader), may_lack_inputs) {
    std::set<std::string> keys;
    std::string first_fault;
    for (size_t i = 0; i < kHeadLines && reader_->peek(i); ++i) {
      const TextLine& line = *reader_->peek(i);
      if (line.is_blank()) continue;
      try {
        for (const auto& [key, field] : JsonRowReader::read(line.text)) keys.insert(key);
      } catch (const Error& error) {
        if (first_fault.empty()) first_fault = fmt::format("line {}: {}", line.number, error.what());
      }
    }
    if (keys.empty() && !first_fault.empty()) fail("'{}', {}", reader_->path(), first_fault);
    columns_.emplace(reader_->path(), std::vector(keys.begin(), keys.end()), names);
  }

  void bind(const Model& model, const std::vector<bool>& is_open) override {
    columns_->bind(model, is_open, may_lack_inputs_, false);
  }

  bool next(SampleRecord& record) override {
    for (TextLine line; reader_->next(line);) {
      if (line.is_blank()) continue;
      record.id.line = line.number;
      record.parts.push_back(std::move(line.text));
      return true;
    }
    return false;
  }

  void decode(const SampleRecord& record, DataSample& sample, std::vector<InputFile>* /*files*/) const override {
    const JsonRow row = JsonRowReader::read(record.parts[0]);
    for (const size_t column : columns_->kept) {
      const auto found = row.find(columns_->headings()[column]);
      sample.kept_cells.push_back(found == row.end() ? "" : join(found->second.words, " "));
    }
    for (const ColumnMap::Feed& feed : columns_->feeds) {
      std::vector<std::string_view> words;
      for (const size_t column : feed.columns) {
        const JsonField& field = field_of(row, column);
        words.insert(words.end(), field.words.begin(), field.words.end());
      }
      const Shape& nesting = feed.columns.size() == 1 ? field_of(row, feed.columns[0]).nesting : Shape();
      sample.runs[0][feed.input] = feed.parser.parse_list(words, nesting);
    }
  }

  std::vector<std::string> notes() const override { return columns_->notes(); }

 private:
  const JsonField& field_of(const JsonRow& row, size_t column) const {
    const std::string& key = columns_->headings()[column];
    const auto found = row.find(key);
    if (found == row.end()) fail("it has no key '{}'", key);
    if (found->second.fault) fail("'{}' {}", key, found->second.fault);
    return found->second;
  }
};

}  // namespace

std::unique_ptr<SampleSource> open_json_lines(std::unique_ptr<LineReader> reader, const ColumnNames& names,
                                              bool may_lack_inputs) {
  return std::make_unique<JsonLinesSource>(std::move(reader), names, may_lack_inputs);
}

}  // namespace tract
