#include "core/data/sources/table_source.h"

#include <algorithm>

namespace tract {
namespace {

// A CSV header does not begin with a brace. A comment or a code fence may stand above the first object.
bool holds_json_lines(LineReader& reader) {
  for (size_t i = 0; i < TableSource::kHeadLines && reader.peek(i); ++i) {
    const TextLine& line = *reader.peek(i);
    if (line.is_blank()) continue;
    std::string start = line.text.substr(0, TableSource::kHeadLines);
    std::erase(start, ' ');
    if (start == "[" || start.starts_with("[{") || start == "{") {
      fail_with_hint(fmt::format("'{}' is JSON, but not JSON Lines, which has one object on each line", reader.path()),
                     "convert it, as with jq -c '.[]'");
    }
    if (!start.starts_with("//") && !start.starts_with("```")) return start.starts_with('{');
  }
  return false;
}

}  // namespace

std::string TableSource::describe(const SampleId& id) const {
  return fmt::format("'{}', row {} (line {})", reader_->path(), id.number, id.line);
}

bool TableSource::has_fixed_shape(size_t input) const {
  return std::ranges::any_of(
      columns_->feeds, [&](const ColumnMap::Feed& feed) { return feed.input == input && feed.columns.size() > 1; });
}

std::unique_ptr<SampleSource> open_table(const ModelFile& file, const ModelOptions& options, const DataSetOptions& data,
                                         bool may_lack_inputs) {
  const ColumnNames names(file, options, data);
  auto reader = std::make_unique<LineReader>(*data.table);
  if (!holds_json_lines(*reader)) return open_csv(std::move(reader), names, may_lack_inputs, data.has_decimal_comma);
  if (data.has_decimal_comma) fail<UsageError>("--decimal-comma has no effect, as '{}' is JSON Lines", *data.table);
  return open_json_lines(std::move(reader), names, may_lack_inputs);
}

}  // namespace tract
