#include "core/ops/math/histogram.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/checked.h"
#include "core/ops/array/ragged.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

void fill_histogram(const Tensors& in, Tensors& out) {
  const double low = in[1].doubles()[0], high = in[1].doubles()[1], bins = double(out[0].size());
  const double step = high / bins - low / bins;
  if (!(step > 0) || std::isinf(step)) fail("its range from {} to {} is empty or endless", low, high);
  Ints counts = index_list(out[0].size(), 0);
  for (const double value : in[0].doubles()) {
    if (std::isnan(value)) fail("it cannot count a NaN");
    ++counts[size_t(std::clamp((value - low) / step, 0.0, bins - 1))];
  }
  out[0].assign(counts);
}

// The values to count, and the row of each.
struct CountedRows {
  CountedRows(BinRows kind, const Tensors& in)
      : values(in[kind != BinRows::Dense]), rows(index_list(values.size(), 0)) {
    if (kind == BinRows::Ragged) {
      rows = rows_of_splits(in[0], values.size());
      shape = {in[0].size() - 1};
      return;
    }
    shape = kind == BinRows::Dense ? values.shape() : in[2].ints();
    if (shape.empty() || shape.size() > 2) fail("it needs values of rank 1 or 2");
    for (int64_t i = 0; kind == BinRows::Sparse && i < in[0].size(); ++i)
      checked_index(in[0].values<int64_t>()[i], shape[i % shape.size()]);
    shape.pop_back();
    for (int64_t i = 0; i < values.size() && !shape.empty(); ++i)
      rows[i] = kind == BinRows::Dense ? i / values.dim(1) : entry_index(in[0], i)[0];
  }

  const Tensor& values;
  Ints rows;
  /// Empty if there is just one row.
  Shape shape;
};

void fill_counts(const CountedRows& counted, const Tensor& weights, int64_t least_bins, int64_t most_bins,
                 bool presence_only, Tensors& out) {
  if (volume(counted.shape) == 0) fail("it has no rows to count in");
  if (weights.size() > 0 && weights.shape() != counted.values.shape())
    fail("it has the weights {} for the values {}", to_string(weights.shape()), to_string(counted.values.shape()));
  const Ints values = counted.values.ints();
  std::map<std::pair<int64_t, int64_t>, int64_t> entries;
  int64_t bins = std::max<int64_t>(least_bins, 1);
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] < 0) fail("it cannot count the negative value {}", values[i]);
    if (most_bins >= 0 && values[i] >= most_bins) continue;
    entries.try_emplace({counted.rows[i], values[i]});
    bins = std::max(bins, checked_add(values[i], 1));
  }
  Ints indices, places = index_list(std::ssize(values));
  int64_t count = 0;
  for (auto& [index, entry] : entries) {
    entry = count++;
    if (!counted.shape.empty()) indices.push_back(index.first);
    indices.push_back(index.second);
  }
  for (size_t i = 0; i < values.size(); ++i) {
    if (const auto found = entries.find({counted.rows[i], values[i]}); found != entries.end())
      places[i] = found->second;
  }
  Shape shape = counted.shape;
  shape.push_back(most_bins >= 0 ? most_bins : bins);
  out = {Tensor::of({count, std::ssize(shape)}, indices), Tensor::filled(weights.type(), {count}, presence_only),
         vector_of(Type::I64, shape)};
  if (presence_only) return;
  combine_rows(Combine::Add, out[1],
               weights.size() > 0 ? weights : Tensor::filled(weights.type(), {std::ssize(values)}, 1), places, 1);
}

}  // namespace

OpPtr histogram(Type count_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_real, "real numbers");
    s.equals(in[1], Fact(in[0]->type, Dims{2}));
    const Dim bins = expect_count(s, in[2]);
    if (bins == 0) fail("it has no bins");
    expect(s, out[0], count_type, {bins});
  };
  return define(
      {.name = "HistogramFixedWidth", .attributes = {{"type", count_type}}, .rules = rules, .eval = fill_histogram});
}

OpPtr count_sparsely(BinRows rows, int64_t least_bins, int64_t most_bins, bool presence_only) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    if (rows == BinRows::Sparse) sparse_rules(s, in, 0);
    if (rows == BinRows::Ragged) expect_integers(s, in[0], 1);
    expect_integers(s, in[rows != BinRows::Dense]);
    s.require(in.back().type, is_real, "real numbers");
    sparse_rules(s, out, 0, rows == BinRows::Dense ? in[0].rank.get() : rows == BinRows::Sparse ? in[0]->dim(1) : 2);
    s.equals(out[1].type, in.back().type);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    fill_counts(CountedRows(rows, in), in.back(), least_bins, most_bins, presence_only, out);
  };
  return define({.name = std::string(std::array{"", "Dense", "Ragged", "Sparse"}[size_t(rows)]) + "CountSparseOutput",
                 .attributes = {{"minlength", least_bins}, {"maxlength", most_bins}, {"binary_output", presence_only}},
                 .outputs = 3,
                 .rules = rules,
                 .eval = eval});
}

}  // namespace tract::ops
