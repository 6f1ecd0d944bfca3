#include "core/ops/math/segment.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/checked.h"
#include "core/graph/infer.h"
#include "core/ops/array/ragged.h"
#include "core/ops/array/rows.h"
#include "core/ops/define.h"
#include "core/ops/math/binary.h"

namespace tract::ops {
namespace {

std::string name_of(SegmentFn fn) { return std::array{"Sum", "Mean", "SqrtN", "Prod", "Min", "Max"}[size_t(fn)]; }

Combine step_of(SegmentFn fn) {
  return fn == SegmentFn::Prod  ? Combine::Mul
         : fn == SegmentFn::Min ? Combine::Min
         : fn == SegmentFn::Max ? Combine::Max
                                : Combine::Add;
}

Tensor neutral(SegmentFn fn, Type type) {
  return fn == SegmentFn::Min || fn == SegmentFn::Max ? finite_extreme(type, fn == SegmentFn::Min)
                                                      : Tensor::filled(type, {}, fn == SegmentFn::Prod);
}

void shared_rules(SegmentFn fn, Solver& s, const Port& x, const Port& result) {
  s.require(x.type, fn == SegmentFn::Min || fn == SegmentFn::Max ? is_real : is_number, "numbers");
  s.equals(result.type, x.type);
}

// Evaluation checks the ids of any other.
void check_ids_of_empty_result(const Port& ids, const Port& result) {
  const std::optional<int64_t> segments = result->dim(0).integer();
  if (result->size() != 0 || !segments) return;
  for (const int64_t id : ids->ints().value_or(Ints{})) {
    if (id >= 0) checked_index(id, *segments);
  }
}

void sorted_rules(SegmentFn fn, Solver& s, const Port& x, const Port& ids, const Port& result, bool is_counted) {
  shared_rules(fn, s, x, result);
  expect_integers(s, ids, 1);
  share_trailing_axes(s, result, 1, x, 1);
  const std::optional<Ints> known = ids->ints();
  if (!known) return;
  if (!known->empty() && std::ranges::min(*known) < 0) fail("its segment id {} is negative", std::ranges::min(*known));
  if (!is_counted) s.equals(result.shape[0], known->empty() ? 0 : checked_add(known->back(), 1));
  check_ids_of_empty_result(ids, result);
}

void reduce_sorted(SegmentFn fn, const Tensor& x, const Ints& ids, Tensor& y) {
  if (!std::ranges::is_sorted(ids)) fail("its segment ids are not in ascending order");
  Ints sizes = index_list(y.dim(0), 0), firsts = ids, others = ids;
  for (size_t i = 0; i < ids.size(); ++i) (sizes[checked_index(ids[i], y.dim(0))]++ ? firsts : others)[i] = kNoRow;
  fill_from(y, Tensor::filled(y.type(), {}, fn == SegmentFn::Prod));
  combine_rows(Combine::Assign, y, x, firsts, row_width(y));
  combine_rows(step_of(fn), y, x, others, row_width(y));
  if (fn != SegmentFn::Mean && fn != SegmentFn::SqrtN) return;
  std::vector<double> divisors;
  for (const int64_t size : sizes)
    divisors.push_back(std::max(1.0, fn == SegmentFn::Mean ? double(size) : std::sqrt(size)));
  const Tensor column = Tensor::of({y.dim(0), 1}, divisors).cast(y.type());
  y.assign(evaluate(Binary(BinaryFn::Div), {y.reshaped({y.dim(0), row_width(y)}), column})[0]);
}

void bin_rules(BinRows rows, Solver& s, Ports in, const Port& result) {
  const Port values = in[rows >= BinRows::Ragged], weights = in.back();
  expect_integers(s, values);
  s.require(weights.type, is_real, "real weights");
  s.equals(result.type, weights.type);
  if (always_differ(weights->size(), 0)) s.equals(weights.shape, values.shape);
  if (rows == BinRows::None) s.equals(result.rank, 1);
  if (rows == BinRows::Dense && values->shape) {
    s.equals(result.rank, values->rank() < 2 ? 1 : 2);
    if (values->rank() >= 2) share_leading_axes(s, values, 1, result, 1);
  }
  if (rows == BinRows::Ragged) {
    expect_integers(s, in[0], 1);
    s.equals(result.shape, Dims{in[0]->dim(0) - 1, Dim()});
  }
  if (rows == BinRows::Sparse) {
    expect_integers(s, in[2], 1);
    s.equals(values.rank, 1);
    expect(s, in[0], Type::I64, {values->dim(0), in[2]->dim(0)});
    s.equals(result.rank, max(min(in[2]->dim(0), 2), 1));
    if (result->rank() == 2) s.equals(result.shape[0], in[2].value[0].get());
  }
  s.equals(result.shape[-1], expect_count(s, in[in.size() - 2]));
}

// The usual case, which needs no list of places.
void tally(std::span<const int32_t> values, Tensor& counts) {
  Ints tallies = index_list(counts.size(), 0);
  const int64_t bins = counts.size();
  for (const int32_t value : values) {
    if (value < 0) fail("it cannot count the negative value {}", value);
    if (value < bins) ++tallies[value];
  }
  counts.assign(tallies);
}

void count_into_bins(BinRows rows, bool presence_only, const Tensors& in, Tensor& counts) {
  const Tensor &values = in[rows >= BinRows::Ragged], &weights = in.back();
  if (counts.rank() == 1 && values.type() == Type::I32 && weights.size() == 0 && !presence_only)
    return tally(values.values<int32_t>(), counts);
  Ints places = values.ints(), row = index_list(values.size(), 0);
  if (rows == BinRows::Ragged) row = rows_of_splits(in[0], values.size());
  for (int64_t i = 0; i < values.size(); ++i) {
    if (counts.rank() == 2 && rows == BinRows::Dense) row[i] = i / values.dim(1);
    if (counts.rank() == 2 && rows == BinRows::Sparse) {
      row[i] = checked_index(in[0].values<int64_t>()[i * in[0].dim(1)], counts.dim(0));
    }
    if (places[i] < 0) fail("it cannot count the negative value {}", places[i]);
    places[i] = places[i] < counts.dim(-1) ? row[i] * counts.dim(-1) + places[i] : kNoRow;
  }
  fill_from(counts, Tensor::zeros(counts.type(), {}));
  const bool is_weighted = weights.size() > 0 && !presence_only;
  combine_rows(presence_only ? Combine::Max : Combine::Add, counts,
               is_weighted ? weights : Tensor::filled(counts.type(), {values.size()}, 1), places, 1);
}

}  // namespace

OpPtr segment_reduce(SegmentFn fn) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    sorted_rules(fn, s, in[0], in[1], out[0], false);
    starts_with_axes(s, in[0], in[1]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) { reduce_sorted(fn, in[0], in[1].ints(), out[0]); };
  return define({.name = "Segment" + name_of(fn), .rules = rules, .eval = eval});
}

void unsorted_segment_rules(Solver& s, Ports in, const Port& result) {
  expect_integers(s, in[1]);
  starts_with_axes(s, in[0], in[1]);
  if (in[1]->shape) share_trailing_axes(s, result, 1, in[0], *in[1]->rank());
  s.equals(result.shape[0], expect_count(s, in[2]));
  check_ids_of_empty_result(in[1], result);
}

OpPtr unsorted_segment_reduce(SegmentFn fn) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    shared_rules(fn, s, in[0], out[0]);
    unsorted_segment_rules(s, in, out[0]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    Ints ids = in[1].ints();
    for (int64_t& id : ids) id = id < 0 ? kNoRow : checked_index(id, out[0].dim(0));
    fill_from(out[0], neutral(fn, out[0].type()));
    combine_rows(step_of(fn), out[0], in[0], ids, row_width(out[0]));
  };
  return define({.name = "UnsortedSegment" + name_of(fn), .rules = rules, .eval = eval});
}

OpPtr picked_segment_reduce(SegmentFn fn) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    sorted_rules(fn, s, in[0], in[2], out[0], in.size() > 3);
    expect_integers(s, in[1], 1);
    s.equals(in[1].shape, in[2].shape);
    if (in.size() > 3) s.equals(out[0].shape[0], expect_count(s, in[3]));
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    Ints picks = in[1].ints();
    for (const int64_t pick : picks) checked_index(pick, in[0].dim(0));
    reduce_sorted(fn, taken(in[0], picks), in[2].ints(), out[0]);
  };
  return define({.name = "SparseSegment" + name_of(fn), .rules = rules, .eval = eval});
}

OpPtr count_bins(BinRows rows, bool presence_only) {
  return define({.name = std::array{"Bincount", "DenseBincount", "RaggedBincount", "SparseBincount"}[size_t(rows)],
                 .attributes = {{"presence_only", presence_only}},
                 .rules = [=](Solver& s, Ports in, Ports out) { bin_rules(rows, s, in, out[0]); },
                 .eval = [=](const Tensors& in, Tensors& out) { count_into_bins(rows, presence_only, in, out[0]); }});
}

}  // namespace tract::ops
