#include "tf/graph/arithmetic/feature_hashing.h"

#include <tuple>

#include "core/base/checked.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/sparse.h"
#include "core/ops/copy.h"
#include "core/ops/text/hashing.h"
#include "core/ops/text/strings.h"

namespace tract::ops {
namespace {

// One input of a cross, with its features in order of rows.
struct Column {
  Column(const Tensor& values, Ints splits, bool hashes) : splits(std::move(splits)) {
    for (int64_t i = 0; i < values.size(); ++i) {
      const bool is_text = values.type() == Type::String;
      if (hashes) bits.push_back(is_text ? fingerprint(values.values<std::string>()[i]) : values.values<int64_t>()[i]);
      if (!hashes)
        texts.push_back(is_text ? values.values<std::string>()[i] : std::to_string(values.values<int64_t>()[i]));
    }
  }

  Ints splits;
  std::vector<uint64_t> bits;
  std::vector<std::string> texts;
};

std::vector<Column> columns_of(const Tensors& in, size_t sparse_count, bool hashes) {
  std::vector<Column> columns;
  for (size_t i = 0; i < sparse_count; ++i) {
    const std::optional<Ints> splits = row_splits(in[i], in[2 * sparse_count + i]);
    if (!splits) fail("the rows of its input {} are out of order", i);
    columns.emplace_back(in[sparse_count + i], *splits, hashes);
  }
  for (const Tensor& dense : std::span(in).subspan(3 * sparse_count)) {
    Ints splits = count_up(checked_add(dense.dim(0), 1));
    for (int64_t& split : splits) split *= dense.dim(1);
    columns.emplace_back(dense, splits, hashes);
  }
  for (const Column& column : columns) {
    if (column.splits.size() != columns[0].splits.size()) fail("its inputs differ in their numbers of rows");
  }
  return columns;
}

void cross(const Tensors& in, Tensors& out, size_t sparse_count, std::optional<CrossHashing> hashing) {
  const std::vector<Column> columns = columns_of(in, sparse_count, hashing.has_value());
  const auto choices = [&](size_t row) {
    Shape counts;
    for (const Column& column : columns) counts.push_back(column.splits[row + 1] - column.splits[row]);
    return counts;
  };
  Ints splits = {0};
  while (splits.size() < columns[0].splits.size())
    splits.push_back(checked_add(splits.back(), volume(choices(splits.size() - 1))));
  std::tie(out[0], out[2]) = sparse_layout(splits);
  out[1] = Tensor(hashing ? Type::I64 : Type::String, {splits.back()});
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    const Shape counts = choices(row);
    Ints choice(columns.size());
    for (int64_t at = splits[row]; at < splits[row + 1]; ++at, next_index(choice, counts)) {
      uint64_t bits = hashing ? hashing->key : 0;
      for (size_t i = 0; i < columns.size(); ++i) {
        const int64_t feature = columns[i].splits[row] + choice[i];
        if (hashing) bits = join_fingerprints(bits, columns[i].bits[feature]);
        if (!hashing) out[1].mutable_values<std::string>()[at].append(i ? "_X_" : "").append(columns[i].texts[feature]);
      }
      if (hashing)
        out[1].mutable_values<int64_t>()[at] = int64_t(bits % (hashing->buckets > 0 ? hashing->buckets : INT64_MAX));
    }
  }
}

}  // namespace

OpPtr hash_to_buckets(StringHash hash, int64_t buckets, Ints key) {
  if (buckets < 1) fail("it has {} buckets", buckets);
  if (hash == StringHash::Sip && key.size() != 2) fail("its key {} is not two numbers", to_string(key));
  const Attributes attributes = {{"hash", int64_t(hash)}, {"buckets", buckets}, {"key", key}};
  return define(per_string("HashToBuckets", attributes, Type::I64, [=](const Tensors& in, Tensors& out) {
    int64_t* bucket = out[0].mutable_values<int64_t>().data();
    for (const std::string& text : in[0].values<std::string>()) {
      const uint64_t bits = hash == StringHash::Sip      ? sip_hash(text, key[0], key[1])
                            : hash == StringHash::Murmur ? murmur_hash(text)
                                                         : fingerprint(text);
      *bucket++ = int64_t(bits % buckets);
    }
  }));
}

OpPtr cross_features(size_t sparse_count, std::optional<CrossHashing> hashing) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    if (in.size() == 0) fail("it has nothing to cross");
    for (size_t i = 0; i < sparse_count; ++i) sparse_rules(s, in, i, 2, sparse_count);
    for (size_t i = 3 * sparse_count; i < in.size(); ++i) s.equals(in[i].rank, 2);
    sparse_rules(s, out, 0, 2);
    s.equals(out[1].type, hashing ? Type::I64 : Type::String);
  };
  Attributes attributes = {{"sparse_inputs", int64_t(sparse_count)}};
  if (hashing) attributes.insert(attributes.end(), {{"key", hashing->key}, {"buckets", hashing->buckets}});
  return define({.name = "CrossFeatures",
                 .attributes = attributes,
                 .outputs = 3,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { cross(in, out, sparse_count, hashing); }});
}

}  // namespace tract::ops
