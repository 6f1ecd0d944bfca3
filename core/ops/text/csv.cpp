// Each string is one record. libcsv would trim fields and end a record at a line break, and TensorFlow does neither.
#include "core/ops/text/csv.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/text/strings.h"

namespace tract::ops {
namespace {

// Leaves `rest` at the delimiter after the field, or at the end.
std::string take_field(std::string_view& rest, const CsvFormat& format) {
  if (!format.has_quotes || !rest.starts_with('"')) {
    const std::string_view field = rest.substr(0, rest.find(format.delimiter));
    if (field.find_first_of(format.has_quotes ? "\"\r\n" : "\r\n") != field.npos)
      fail("a field that holds a quote or a line break must be in quotes");
    rest.remove_prefix(field.size());
    return std::string(field);
  }
  for (std::string field;; field += '"') {
    const size_t closing = rest.find('"', 1);
    if (closing == rest.npos) fail("a field has no closing quote");
    field += rest.substr(1, closing - 1);
    rest.remove_prefix(closing + 1);
    if (rest.empty() || rest[0] == format.delimiter) return field;
    if (rest[0] != '"') fail("a quote inside a field must be doubled");
  }
}

std::vector<std::string> fields_of(std::string_view record, const CsvFormat& format) {
  std::vector<std::string> fields;
  std::string_view rest = record;
  for (int64_t column = 0; format.columns.empty() || fields.size() < format.columns.size(); ++column) {
    rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
    const bool is_wanted = format.columns.empty() || format.columns[fields.size()] == column;
    if (rest.empty()) {
      if (is_wanted && record.ends_with(format.delimiter)) fields.emplace_back();
      break;
    }
    std::string field = take_field(rest, format);
    if (is_wanted) fields.push_back(std::move(field));
    rest.remove_prefix(!rest.empty());
  }
  return fields;
}

void decode_record(const CsvFormat& format, const Tensors& in, int64_t record, Tensors& out) {
  const std::vector<std::string> fields = fields_of(in[0].values<std::string>()[record], format);
  if (fields.size() != out.size())
    fail("it has {}, and should have {}", counted(std::ssize(fields), "field"), out.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool is_missing = fields[i].empty() || fields[i] == format.missing;
    if (is_missing && in[i + 1].size() == 0) fail("field {} is empty, and has no default", i);
    copy_elements(out[i], record, is_missing ? in[i + 1] : parsed_numbers(Tensor::scalar(fields[i]), out[i].type()), 0,
                  1);
  }
}

}  // namespace

OpPtr decode_csv(CsvFormat format, size_t column_count) {
  const Ints& columns = format.columns;
  if (!columns.empty() && (columns.size() != column_count || columns[0] < 0 ||
                           std::ranges::adjacent_find(columns, std::greater_equal()) != columns.end())) {
    fail("its columns {} should be {} in ascending order", to_string(columns),
         counted(int64_t(column_count), "number"));
  }
  const auto rules = [](Solver& s, Ports in, Ports out) {
    if (in.size() != out.size() + 1) fail("it needs a default for each column");
    s.equals(in[0].type, Type::String);
    for (size_t i = 0; i < out.size(); ++i) {
      const auto is_readable = [](Type type) { return is_float(type) || is_integer(type) || type == Type::String; };
      s.require(in[i + 1].type, is_readable, "real numbers or strings");
      if (in[i + 1]->size().is_at_least(2)) fail("column {} has more than one default", i);
      s.equals(out[i].type, in[i + 1].type);
      s.equals(out[i].shape, in[0].shape);
    }
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    for (int64_t record = 0; record < in[0].size(); ++record) {
      try {
        decode_record(format, in, record, out);
      } catch (const Error& error) {
        fail("in record {}, {}", record, error.what());
      }
    }
  };
  return define({.name = "DecodeCSV",
                 .attributes = {{"field_delim", std::string(1, format.delimiter)},
                                {"use_quote_delim", format.has_quotes},
                                {"na_value", format.missing},
                                {"select_cols", columns}},
                 .outputs = column_count,
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
