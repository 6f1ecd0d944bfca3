// Text files with a sample on each line.
#include <algorithm>
#include <deque>
#include <utility>

#include "core/data/sources/line_reader.h"
#include "core/data/sources/sample_source.h"
#include "core/data/sources/value_parser.h"
#include "core/model/named_tensors.h"

namespace tract {
namespace {

// Blank lines count, so that results line up with the file, unless there are only such lines left.
class SampleLines {
 public:
  explicit SampleLines(const std::string& path) : reader(path) {}

  bool next(std::string& text) {
    if (blanks_to_text_ == 0) {
      while (reader.peek(blanks_to_text_) && reader.peek(blanks_to_text_)->is_blank()) ++blanks_to_text_;
      if (!reader.peek(blanks_to_text_)) {
        reader.skip(std::exchange(blanks_to_text_, 0));
        return false;
      }
    }
    TextLine line;
    reader.next(line);
    blanks_to_text_ -= line.is_blank();
    text = std::move(line.text);
    return true;
  }

  LineReader reader;

 private:
  size_t blanks_to_text_ = 0;
};

class LinesSource : public SampleSource {
 public:
  explicit LinesSource(std::vector<DataSetOptions::Lines> files) : files_(std::move(files)) {
    for (const DataSetOptions::Lines& file : files_) lines_.emplace_back(file.path);
  }

  std::vector<std::string> offered() const override {
    std::vector<std::string> names;
    for (const DataSetOptions::Lines& file : files_) names.push_back(file.input);
    return names;
  }

  void bind(const Model& model, const std::vector<bool>& is_open) override {
    for (const DataSetOptions::Lines& file : files_) {
      const size_t input = position_of(file, model, is_open);
      const NamedOutlet& named = model.graph.inputs()[input];
      if (!is_open[input] || std::ranges::count(inputs_, input))
        fail<UsageError>("--input-from-lines: '{}' has a value already", named.name);
      inputs_.push_back(input);
      parsers_.emplace_back(named.name, model.graph.fact(named.outlet));
    }
  }

  bool next(SampleRecord& record) override {
    size_t ended = 0;
    for (SampleLines& lines : lines_) {
      if (lines.next(record.parts.emplace_back())) continue;
      record.fault = fmt::format("'{}' has no more lines", lines.reader.path());
      ++ended;
    }
    return ended < lines_.size();
  }

  void decode(const SampleRecord& record, DataSample& sample, std::vector<InputFile>* /*files*/) const override {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const std::string_view line = record.parts[i];
      sample.runs[0][inputs_[i]] = parsers_[i].parse_cells({&line, 1});
    }
  }

  std::string describe(const SampleId& id) const override {
    return files_.size() == 1 ? fmt::format("'{}', line {}", files_[0].path, id.number)
                              : fmt::format("line {}", id.number);
  }
  std::optional<double> share_read() const override { return lines_[0].reader.share_read(); }
  std::vector<std::string> notes() const override { return {}; }

 private:
  static size_t position_of(const DataSetOptions::Lines& file, const Model& model, const std::vector<bool>& is_open) {
    if (!file.input.empty()) return NameIndex::of_inputs(model).at(file.input);
    if (std::ranges::count(is_open, true) != 1)
      fail<UsageError>("--input-from-lines has to name the input that '{}' feeds, as NAME=FILE", file.path);
    return std::find(is_open.begin(), is_open.end(), true) - is_open.begin();
  }

  std::vector<DataSetOptions::Lines> files_;
  // One of each per file.
  std::deque<SampleLines> lines_;
  std::vector<size_t> inputs_;
  std::vector<ValueParser> parsers_;
};

}  // namespace

std::unique_ptr<SampleSource> open_lines(const std::vector<DataSetOptions::Lines>& files) {
  return std::make_unique<LinesSource>(files);
}

}  // namespace tract
