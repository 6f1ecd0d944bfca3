#pragma once

#include <unordered_map>

#include "core/graph/op.h"

namespace tract::ops {

/// A lookup table, which never changes. A tensor holds it as a scalar Variant.
class Table : public Object {
 public:
  /// `keys` are integers or strings, with one entry of `values` each. A key that repeats must keep its value.
  static Tensor make(const Tensor& keys, const Tensor& values);
  /// Null if the tensor holds something else.
  static const Table* in(const Tensor& tensor);

  Table(const Tensor& keys, const Tensor& values);
  Table(const Table&) = delete;
  int64_t size() const { return std::ssize(rows_); }
  /// For each key, its entry of `values` or `kNoRow`.
  Ints find(const Tensor& wanted) const;

  const Tensor keys, values;

 private:
  /// The keys as strings or as i64. `rows_` points into it.
  Tensor canonical_keys_;
  std::unordered_map<std::string_view, int64_t> rows_;
};

/// (keys, values) -> a table.
OpPtr make_table();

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

/// (table, keys, default).
class LookUp : public Op {
 public:
  std::string name() const override { return "LookUp"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
};

/// (table).
class TableSize : public Op {
 public:
  std::string name() const override { return "TableSize"; }
  void rules(Solver& s, Ports in, Ports out) const override;
  void eval(const Tensors& in, Tensors& out) const override;
};

}  // namespace tract::ops
