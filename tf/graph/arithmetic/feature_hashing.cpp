#include "tf/graph/arithmetic/feature_hashing.h"

#include <algorithm>
#include <tuple>

#include "core/base/checked.h"
#include "core/ops/array/ragged.h"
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

// Where the operands lie among the inputs.
struct CrossInputs {
  explicit CrossInputs(std::string kinds)
      : order(std::move(kinds)), ragged(std::ranges::count(order, 'R')), sparse(std::ranges::count(order, 'S')) {}
  CrossInputs(size_t sparse_count, size_t input_count)
      : CrossInputs(std::string(sparse_count, 'S').append(input_count - std::min(input_count, 3 * sparse_count), 'D')) {
  }
  size_t first_dense() const { return 2 * ragged + 3 * sparse; }
  size_t count() const { return order.size() + ragged + 2 * sparse; }

  std::string order;
  size_t ragged, sparse;
};

void cross_input_rules(const CrossInputs& inputs, Solver& s, Ports in) {
  if (inputs.order.empty()) fail("it has nothing to cross");
  for (size_t i = 0; i < inputs.ragged; ++i) {
    s.equals(in[i].rank, 1);
    expect_integers(s, in[inputs.ragged + i], 1);
  }
  for (size_t i = 0; i < inputs.sparse; ++i) sparse_rules(s, in, 2 * inputs.ragged + i, 2, inputs.sparse);
  for (size_t i = inputs.first_dense(); i < inputs.count(); ++i) s.equals(in[i].rank, 2);
}

std::vector<Column> columns_of(const Tensors& in, const CrossInputs& inputs, bool hashes) {
  std::vector<Column> columns;
  size_t ragged = 0, sparse = 2 * inputs.ragged, dense = inputs.first_dense();
  for (const char kind : inputs.order) {
    if (kind == 'R') {
      columns.emplace_back(in[ragged], checked_splits(in[inputs.ragged + ragged], in[ragged].size()), hashes);
      ++ragged;
    } else if (kind == 'S') {
      const std::optional<Ints> splits = row_splits(in[sparse], in[2 * inputs.sparse + sparse]);
      if (!splits) fail("the rows of its input {} are out of order", sparse);
      columns.emplace_back(in[inputs.sparse + sparse++], *splits, hashes);
    } else {
      columns.emplace_back(in[dense], even_splits(in[dense].shape(), 1), hashes);
      ++dense;
    }
    if (columns.back().splits.size() != columns[0].splits.size()) fail("its inputs differ in their numbers of rows");
  }
  return columns;
}

// Gives the values and their row splits.
std::pair<Tensor, Ints> cross(const Tensors& in, const CrossInputs& inputs, std::optional<CrossHashing> hashing,
                              std::string_view separator = "_X_") {
  const std::vector<Column> columns = columns_of(in, inputs, hashing.has_value());
  const auto choices = [&](size_t row) {
    Shape counts;
    for (const Column& column : columns) counts.push_back(column.splits[row + 1] - column.splits[row]);
    return counts;
  };
  Ints splits = {0};
  while (splits.size() < columns[0].splits.size())
    splits.push_back(checked_add(splits.back(), volume(choices(splits.size() - 1))));
  Tensor values(hashing ? Type::I64 : Type::String, {splits.back()});
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    const Shape counts = choices(row);
    Ints choice(columns.size());
    for (int64_t at = splits[row]; at < splits[row + 1]; ++at, next_index(choice, counts)) {
      uint64_t bits = hashing ? hashing->key : 0;
      for (size_t i = 0; i < columns.size(); ++i) {
        const int64_t feature = columns[i].splits[row] + choice[i];
        if (hashing) bits = join_fingerprints(bits, columns[i].bits[feature]);
        if (!hashing)
          values.mutable_values<std::string>()[at].append(i ? separator : "").append(columns[i].texts[feature]);
      }
      if (hashing)
        values.mutable_values<int64_t>()[at] = int64_t(bits % (hashing->buckets > 0 ? hashing->buckets : INT64_MAX));
    }
  }
  return {values, splits};
}

void store_sparsely(const std::pair<Tensor, Ints>& crossed, Tensors& out) {
  out[1] = crossed.first;
  std::tie(out[0], out[2]) = sparse_layout(crossed.second);
}

Attributes with_hashing(Attributes attributes, std::optional<CrossHashing> hashing) {
  if (hashing) attributes.insert(attributes.end(), {{"key", hashing->key}, {"buckets", hashing->buckets}});
  return attributes;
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
    cross_input_rules({sparse_count, in.size()}, s, in);
    sparse_rules(s, out, 0, 2);
    s.equals(out[1].type, hashing ? Type::I64 : Type::String);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    store_sparsely(cross(in, {sparse_count, in.size()}, hashing), out);
  };
  return define({.name = "CrossFeatures",
                 .attributes = with_hashing({{"sparse_inputs", sparse_count}}, hashing),
                 .outputs = 3,
                 .rules = rules,
                 .eval = eval});
}

OpPtr cross_with_separator(size_t sparse_count) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect(s, in.back(), Type::String, {});
    cross_input_rules({sparse_count, in.size() - 1}, s, in);
    sparse_rules(s, out, 0, 2);
    s.equals(out[1].type, Type::String);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    store_sparsely(cross(in, {sparse_count, in.size() - 1}, {}, in.back().values<std::string>()[0]), out);
  };
  return define({.name = "CrossWithSeparator",
                 .attributes = {{"sparse_inputs", sparse_count}},
                 .outputs = 3,
                 .rules = rules,
                 .eval = eval});
}

OpPtr cross_ragged(std::string order, std::optional<CrossHashing> hashing, Type split_type) {
  if (order.find_first_not_of("RSD") != order.npos) fail("its order of inputs is '{}'", order);
  const CrossInputs inputs(order);
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    if (in.size() != inputs.count()) fail("its inputs do not match their order '{}'", inputs.order);
    cross_input_rules(inputs, s, in);
    expect(s, out[0], hashing ? Type::I64 : Type::String, {Dim()});
    expect(s, out[1], split_type, {inputs.ragged > 0 ? in[inputs.ragged]->dim(0) : Dim()});
    for (size_t i = inputs.first_dense(); i < in.size(); ++i) s.equals(out[1].shape[0], in[i].shape[0] + 1, "rows");
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const auto [values, splits] = cross(in, inputs, hashing);
    out = {values, vector_of(split_type, splits)};
  };
  return define({.name = "CrossRagged",
                 .attributes = with_hashing({{"order", order}, {"split_type", split_type}}, hashing),
                 .outputs = 2,
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
