#include "core/ops/state/table.h"

#include <algorithm>
#include <filesystem>

#include "core/base/files.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/text/strings.h"

namespace tract::ops {
namespace {

Tensor canonical(const Tensor& keys) {
  if (keys.type() != Type::String && !is_integer(keys.type()))
    fail("a table's keys cannot be {}", name_of(keys.type()));
  return keys.type() == Type::String ? keys : keys.cast(Type::I64);
}

std::string_view key_at(const Tensor& canonical_keys, int64_t index) {
  if (canonical_keys.type() == Type::String) return canonical_keys.values<std::string>()[index];
  return {reinterpret_cast<const char*>(&canonical_keys.values<int64_t>()[index]), sizeof(int64_t)};
}

const Table& table_in(const Tensor& tensor) {
  if (!Table::in(tensor)) fail("its first input is not a table");
  return *Table::in(tensor);
}

std::string path_within(const std::string& folder, const std::string& name) {
  namespace fs = std::filesystem;
  if (folder.empty()) fail("it would read the file '{}', and only a SavedModel's own assets may be read", name);
  std::error_code error;
  const fs::path path = fs::path(folder) / fs::path(name).filename(), target = fs::canonical(path, error);
  if (error || !fs::is_regular_file(target, error)) fail("its vocabulary '{}' is missing", path.string());
  const fs::path own = fs::canonical(fs::absolute(folder).parent_path(), error) / fs::path(folder).filename();
  if (target.parent_path() != own)
    fail("its vocabulary '{}' is a link out of the model; put a copy in its place", path.string());
  return target;
}

std::vector<std::string> lines_of(const std::string& path, int64_t wanted) {
  const FileBytes file = read_file(path);
  std::vector<std::string> lines;
  for (std::string_view rest = file.bytes; !rest.empty() && std::ssize(lines) != wanted;) {
    std::string& line = lines.emplace_back(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    std::erase(line, '\r');
    if (line.empty()) fail("line {} of '{}' is empty", lines.size(), path);
  }
  if (std::ssize(lines) < wanted) fail("'{}' has {} lines, and should have {}", path, lines.size(), wanted);
  return lines;
}

Tensor column_of(const std::vector<std::string>& lines, const TextColumns& columns, int64_t column, Type type) {
  std::vector<std::string> cells;
  for (std::string_view line : lines) {
    for (int64_t skipped = 0; skipped < column; ++skipped) {
      if (line.find(columns.delimiter) == line.npos)
        fail("line {} of its vocabulary has no column {}", cells.size() + 1, column);
      line.remove_prefix(line.find(columns.delimiter) + 1);
    }
    if (column >= 0) line = line.substr(0, line.find(columns.delimiter));
    cells.push_back(column == TextColumns::kLineNumber ? std::to_string(columns.first_line_number + std::ssize(cells))
                                                       : std::string(line));
  }
  return parsed_numbers(Tensor::of({std::ssize(cells)}, cells), type);
}

}  // namespace

Table::Table(const Tensor& given_keys, const Tensor& given_values)
    : keys(given_keys.owned()), values(given_values.owned()), canonical_keys_(canonical(keys)) {
  if (keys.rank() != 1 || values.rank() == 0 || values.dim(0) != keys.size()) {
    fail("a table cannot have the keys {} and the values {}", to_string(keys.shape()), to_string(values.shape()));
  }
  rows_.reserve(keys.size());
  for (int64_t row = 0; row < keys.size(); ++row) {
    const auto [entry, is_new] = rows_.try_emplace(key_at(canonical_keys_, row), row);
    if (is_new || taken(values, Ints{row}) == taken(values, Ints{entry->second})) continue;
    fail("a table cannot have two values for the key {}", element_text(keys, row));
  }
}

Tensor Table::make(const Tensor& keys, const Tensor& values) {
  return Tensor::scalar<Handle>(std::make_shared<Table>(keys, values));
}

const Table* Table::in(const Tensor& tensor) {
  return tensor.type() == Type::Variant && tensor.size() == 1
             ? dynamic_cast<const Table*>(tensor.values<Handle>()[0].get())
             : nullptr;
}

Ints Table::find(const Tensor& wanted) const {
  if (wanted.type() != keys.type())
    fail("the table's keys are {}, not {}", name_of(keys.type()), name_of(wanted.type()));
  const Tensor asked = canonical(wanted);
  Ints rows = index_list(asked.size());
  for (int64_t i = 0; i < asked.size(); ++i) {
    if (const auto found = rows_.find(key_at(asked, i)); found != rows_.end()) rows[i] = found->second;
  }
  return rows;
}

OpPtr make_table() {
  return define({.name = "MakeTable",
                 .rules = [](Solver& s, Ports, Ports out) { expect(s, out[0], Type::Variant, {}); },
                 .eval = [](const Tensors& in, Tensors& out) { out[0] = Table::make(in[0], in[1]); }});
}

OpPtr read_table(std::string folder, TextColumns columns) {
  if (std::min(columns.key, columns.value) < TextColumns::kWholeLine ||
      std::abs(double(columns.first_line_number)) > 0x1p62) {
    fail("its columns or its offset are out of range");
  }
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect(s, in[0], Type::String, {});
    expect(s, out[0], Type::Variant, {});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const std::vector<std::string> lines = lines_of(path_within(folder, in[0].values<std::string>()[0]), columns.lines);
    out[0] = Table::make(column_of(lines, columns, columns.key, columns.key_type),
                         column_of(lines, columns, columns.value, columns.value_type));
  };
  const Ints numbers = {columns.key, columns.value, columns.delimiter, columns.lines, columns.first_line_number};
  return define({.name = "ReadTable",
                 .attributes = {{"key_type", columns.key_type},
                                {"value_type", columns.value_type},
                                {"columns", numbers},
                                {"folder", AttributeValue(folder).hidden()}},
                 .rules = rules,
                 .eval = eval});
}

void LookUp::rules(Solver& s, Ports in, Ports out) const {
  s.equals(out[0].type, in[2].type);
  s.equals(in[2].rank, 0);
  s.equals(out[0].shape, in[1].shape);
}

void LookUp::eval(const Tensors& in, Tensors& out) const {
  const Table& table = table_in(in[0]);
  if (table.values.type() != out[0].type() || table.values.rank() != 1) {
    fail("it needs single {} values, and the table holds {}", name_of(out[0].type()),
         Fact::like(table.values).to_string());
  }
  fill_from(out[0], in[2]);
  take_rows(out[0], table.values, table.find(in[1]), 1);
}

void TableSize::rules(Solver& s, Ports /*in*/, Ports out) const { expect(s, out[0], Type::I64, {}); }

void TableSize::eval(const Tensors& in, Tensors& out) const { out[0] = Tensor::scalar(table_in(in[0]).size()); }

}  // namespace tract::ops
