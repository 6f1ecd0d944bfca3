#pragma once

#include <unordered_map>

#include "core/graph/op.h"

namespace tract::ops {

/// A lookup table, which never changes. A tensor holds it as a scalar Variant.
class Table : public Object {
 public:
  /// Each entry of `keys` is an integer or a string, or a vector of those, and has one entry of `values`. A key that
  /// repeats must keep its value.
  static Tensor make(const Tensor& keys, const Tensor& values, const Tensor& reserved_keys = {});
  /// From the arrays of a table with open addressing, whose unused buckets hold the reserved keys.
  static Tensor from_buckets(const Tensor& keys, const Tensor& values, const Tensor& reserved_keys);
  /// Null if the tensor holds something else.
  static const Table* in(const Tensor& tensor);

  Table(const Tensor& keys, const Tensor& values, Tensor reserved_keys);
  Table(const Table&) = delete;
  int64_t size() const { return std::ssize(rows_); }
  /// For each key, its entry of `values` or `kNoRow`.
  Ints find(const Tensor& wanted) const;
  /// A copy in which those keys have those values, or with no values, are gone.
  Tensor changed(const Tensor& changed_keys, const Tensor& new_values) const;

  const Tensor keys, values;
  /// If the table has them: the keys for an empty and a deleted bucket, which it is an error to use.
  const Tensor reserved_keys;

 private:
  /// One string or i64 for each key. `rows_` points into it.
  Tensor canonical_keys_;
  std::unordered_map<std::string_view, int64_t> rows_;
};

/// (keys, values) -> a table.
OpPtr make_table();
/// (table, keys, values) -> a table that has them too.
OpPtr table_insert();
/// (table, keys) -> a table without them.
OpPtr table_remove();
/// (table) -> (keys, values).
OpPtr table_entries(Type key_type, Type value_type);

/// How the lines of a text file make a table.
struct TextColumns {
  /// In place of a column's number.
  static constexpr int64_t kLineNumber = -1, kWholeLine = -2;

  Type key_type, value_type;
  int64_t key, value;
  char delimiter;
  /// How many lines to read; -1 for all.
  int64_t lines;
  int64_t first_line_number;
};
/// (file name) -> a table. Only the last part of the name counts, and only files in `folder` are read.
OpPtr read_table(std::string folder, TextColumns columns);

/// (table, keys, default). The default is one value, or one for each key.
class LookUp : public Op {
 public:
  explicit LookUp(bool has_scalar_entries) : has_scalar_entries(has_scalar_entries) {}
  std::string name() const override { return "LookUp"; }
  Attributes attributes() const override {
    return {{"has_scalar_entries", AttributeValue(has_scalar_entries).hidden()}};
  }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;

  /// Whether each key and value is known to be a scalar, which tells the result's shape before the table is known.
  const bool has_scalar_entries;
};

/// (table).
class TableSize : public Op {
 public:
  std::string name() const override { return "TableSize"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
};

}  // namespace tract::ops
