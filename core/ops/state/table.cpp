#include "core/ops/state/table.h"

#include <algorithm>
#include <filesystem>

#include "core/base/files.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/state/assets.h"
#include "core/ops/text/strings.h"

namespace tract::ops {
namespace {

Shape entry_shape(const Tensor& entries) { return {entries.shape().begin() + 1, entries.shape().end()}; }

// `entries` with one first axis, in place of all those before an entry's own.
Tensor as_entries(const Tensor& entries, const Tensor& like, std::string_view what) {
  Shape shape = entry_shape(like);
  const int outer = entries.rank() - int(shape.size());
  if (entries.type() != like.type() || outer < 0 ||
      !std::ranges::equal(std::span(entries.shape()).subspan(outer), shape)) {
    fail("the table's {} are each {}, and it gets {}", what, Fact(like.type(), to_dims(shape)).to_string(),
         Fact::like(entries).to_string());
  }
  shape.insert(shape.begin(), volume(std::span(entries.shape()).first(outer)));
  return entries.reshaped(shape);
}

std::string_view key_at(const Tensor& canonical_keys, int64_t index) {
  if (canonical_keys.type() == Type::String) return canonical_keys.values<std::string>()[index];
  return {reinterpret_cast<const char*>(&canonical_keys.values<int64_t>()[index]), sizeof(int64_t)};
}

Tensor canonical(const Tensor& keys) {
  if (keys.type() != Type::String && !is_integer(keys.type()))
    fail("a table's keys cannot be {}", name_of(keys.type()));
  Tensor parts = keys.type() == Type::String ? keys : keys.cast(Type::I64);
  if (keys.rank() < 2) return parts;
  Tensor joined(Type::String, {keys.dim(0)});
  for (int64_t i = 0, width = row_width(keys); i < parts.size(); ++i)
    joined.mutable_values<std::string>()[i / width] += fmt::format("{}:{}", key_at(parts, i).size(), key_at(parts, i));
  return joined;
}

bool is_reserved(const Tensor& canonical_reserved_keys, std::string_view key) {
  return key == key_at(canonical_reserved_keys, 0) || key == key_at(canonical_reserved_keys, 1);
}

const Table& table_in(const Tensor& tensor) {
  if (!Table::in(tensor)) fail("its first input is not a table");
  return *Table::in(tensor);
}

void gives_table(Solver& s, Ports /*in*/, Ports out) { expect(s, out[0], Type::Variant, {}); }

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

Table::Table(const Tensor& given_keys, const Tensor& given_values, Tensor reserved)
    : keys(given_keys.owned()),
      values(given_values.owned()),
      reserved_keys(std::move(reserved)),
      canonical_keys_(canonical(keys)) {
  if (keys.rank() == 0 || (keys.rank() > 1 && !reserved_keys) || values.rank() == 0 || values.dim(0) != keys.dim(0)) {
    fail("a table cannot have the keys {} and the values {}", to_string(keys.shape()), to_string(values.shape()));
  }
  rows_.reserve(keys.size());
  for (int64_t row = 0; row < keys.dim(0); ++row) {
    const auto [entry, is_new] = rows_.try_emplace(key_at(canonical_keys_, row), row);
    if (is_new || taken(values, Ints{row}) == taken(values, Ints{entry->second})) continue;
    fail("a table cannot have two values for the key {}", element_text(keys, row * row_width(keys)));
  }
}

Tensor Table::make(const Tensor& keys, const Tensor& values, const Tensor& reserved_keys) {
  return Tensor::scalar<Handle>(std::make_shared<Table>(keys, values, reserved_keys));
}

Tensor Table::from_buckets(const Tensor& keys, const Tensor& values, const Tensor& reserved_keys) {
  const Tensor buckets = as_entries(keys, reserved_keys, "keys"), all = canonical(buckets);
  if (values.rank() == 0 || values.dim(0) != all.size())
    fail("a table has {} buckets, and not as many values", all.size());
  const Tensor unused = canonical(reserved_keys);
  Ints used = count_up(all.size());
  std::erase_if(used, [&](int64_t bucket) { return is_reserved(unused, key_at(all, bucket)); });
  return make(taken(buckets, used), taken(values, used), reserved_keys);
}

const Table* Table::in(const Tensor& tensor) {
  return tensor.type() == Type::Variant && tensor.size() == 1
             ? dynamic_cast<const Table*>(tensor.values<Handle>()[0].get())
             : nullptr;
}

Ints Table::find(const Tensor& wanted) const {
  const Tensor asked = canonical(as_entries(wanted, keys, "keys"));
  const Tensor refused = reserved_keys ? canonical(reserved_keys) : Tensor();
  Ints rows = index_list(asked.size());
  for (int64_t i = 0; i < asked.size(); ++i) {
    if (const auto found = rows_.find(key_at(asked, i)); found != rows_.end()) {
      rows[i] = found->second;
    } else if (refused && is_reserved(refused, key_at(asked, i))) {
      fail("the table's empty key or deleted key cannot be used as a key");
    }
  }
  return rows;
}

Tensor Table::changed(const Tensor& changed_keys, const Tensor& new_values) const {
  find(changed_keys);  // refuses a reserved key
  const Tensor all_keys = concatenated({keys, as_entries(changed_keys, keys, "keys")}), all = canonical(all_keys);
  const Tensor all_values = new_values ? concatenated({values, as_entries(new_values, values, "values")}) : values;
  if (new_values && all_values.dim(0) != all.size()) fail("it does not have one value for each key");
  std::unordered_map<std::string_view, int64_t> latest;
  for (int64_t row = 0; row < all.size(); ++row) latest[key_at(all, row)] = row;
  Ints kept = count_up(all_values.dim(0));
  std::erase_if(kept, [&](int64_t row) { return latest[key_at(all, row)] != row; });
  return make(taken(all_keys, kept), taken(all_values, kept), reserved_keys);
}

OpPtr make_table() {
  return define({.name = "MakeTable", .rules = gives_table, .eval = [](const Tensors& in, Tensors& out) {
                   out[0] = Table::make(in[0], in[1]);
                 }});
}

OpPtr table_insert() {
  return define({.name = "TableInsert", .rules = gives_table, .eval = [](const Tensors& in, Tensors& out) {
                   out[0] = table_in(in[0]).changed(in[1], in[2]);
                 }});
}

OpPtr table_remove() {
  return define({.name = "TableRemove", .rules = gives_table, .eval = [](const Tensors& in, Tensors& out) {
                   out[0] = table_in(in[0]).changed(in[1], {});
                 }});
}

OpPtr table_entries(Type key_type, Type value_type) {
  const auto rules = [=](Solver& s, Ports /*in*/, Ports out) {
    expect(s, out[0], key_type, {Dim()});
    s.equals(out[1].type, value_type);
    starts_with_axes(s, out[1], out[0]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Table& table = table_in(in[0]);
    if (table.reserved_keys) fail("tract does not keep the buckets of a dense table");
    if (table.keys.type() != key_type || table.values.type() != value_type)
      fail("the table maps {} to {}", name_of(table.keys.type()), name_of(table.values.type()));
    Ints rows = table.find(table.keys);
    std::ranges::sort(rows);
    rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
    out = {taken(table.keys, rows), taken(table.values, rows)};
  };
  return define({.name = "TableEntries",
                 .attributes = {{"key_type", key_type}, {"value_type", value_type}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = eval});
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
    const std::string name = std::filesystem::path(in[0].values<std::string>()[0]).filename();
    const std::vector<std::string> lines = lines_of(asset_path(folder, name), columns.lines);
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
  if (const Table* table = in[0]->value ? Table::in(in[0]->value) : nullptr) {
    share_leading_axes(s, out[0], table->values.rank() - 1, in[1], table->keys.rank() - 1);
    for (int back = 1; back < table->values.rank(); ++back) s.equals(out[0].shape[-back], table->values.dim(-back));
  } else if (has_scalar_entries) {
    s.equals(out[0].shape, in[1].shape);
  }
}

void LookUp::eval(const Tensors& in, Tensors& out) const {
  const Table& table = table_in(in[0]);
  const Ints rows = table.find(in[1]);
  Shape shape(in[1].shape().begin(), in[1].shape().end() - (table.keys.rank() - 1));
  for (const int64_t size : entry_shape(table.values)) shape.push_back(size);
  const bool has_default = in[2].shape() == shape || in[2].shape() == entry_shape(table.values);
  if (table.values.type() != in[2].type() || !has_default || (out[0] && out[0].shape() != shape)) {
    fail("its default is {}, and the table holds the keys {} and the values {}", Fact::like(in[2]).to_string(),
         Fact::like(table.keys).to_string(), Fact::like(table.values).to_string());
  }
  if (!out[0]) out[0] = Tensor(in[2].type(), shape);
  fill_from(out[0], in[2]);
  take_rows(out[0], table.values, rows, row_width(table.values));
}

void TableSize::rules(Solver& s, Ports /*in*/, Ports out) const { expect(s, out[0], Type::I64, {}); }

void TableSize::eval(const Tensors& in, Tensors& out) const { out[0] = Tensor::scalar(table_in(in[0]).size()); }

}  // namespace tract::ops
