#include "core/ops/array/ragged.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/checked.h"
#include "core/base/limits.h"
#include "core/graph/infer.h"
#include "core/ops/array/repeat.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

// For each entry of the axis below: its row, and its position in that row.
struct Level {
  explicit Level(Ints row_of_each) : rows(std::move(row_of_each)), columns(rows.size()) {
    if (!std::ranges::is_sorted(rows)) fail("its row ids are not in ascending order");
    for (size_t i = 0; i < rows.size(); ++i) {
      columns[i] = i > 0 && rows[i] == rows[i - 1] ? columns[i - 1] + 1 : 0;
      widest = std::max(widest, columns[i] + 1);
    }
  }

  Ints rows, columns;
  int64_t widest = 0;
};

Level level_of_splits(const Tensor& splits) {
  const int64_t count = splits.size() > 0 ? splits.ints().back() : 0;
  return Level(rows_of_splits(splits, count));
}

void to_dense_rules(const std::vector<Partition>& partitions, Solver& s, Ports in, const Port& dense) {
  if (in.size() != partitions.size() + 3) fail("its inputs do not match its {} partitions", partitions.size());
  expect_integers(s, in[0]);
  s.equals(dense.type, in[1].type);
  s.equals(in[2].type, in[1].type);
  s.require_rank(in[1], 1);
  for (size_t i = 0; i < partitions.size(); ++i) expect_integers(s, in[3 + i], partitions[i] != Partition::RowCount);
  const bool is_counted = partitions[0] == Partition::RowCount;
  const int ragged_axes = int(partitions.size()) - is_counted;
  share_trailing_axes(s, dense, ragged_axes + 1, in[1], 1);
  if (in[0]->rank() > 0) s.equals(in[0].shape, Dims{dense.rank.get()});
  for (int axis = 0; in[0]->shape && axis < dense->rank().value_or(0); ++axis) {
    const Dim wanted = in[0]->rank() == 0 ? -1 : in[0].value[axis].get();
    if (wanted != -1) {
      s.equals(dense.shape[axis], wanted);
    } else if (axis == 0) {
      s.equals(dense.shape[0], is_counted ? in[3].value[0].get() : in[3]->dim(0) - 1);
    }
  }
}

void densify(const std::vector<Partition>& partitions, const Tensors& in, Tensor& dense) {
  const Tensor &values = in[1], &fallback = in[2];
  const bool is_counted = partitions[0] == Partition::RowCount;
  Shape shape = {is_counted ? in[3].ints()[0] : in[3].size() - 1};
  Ints places = count_up(volume(shape));
  std::vector<Level> levels;
  for (size_t i = is_counted; i < partitions.size(); ++i) {
    levels.push_back(partitions[i] == Partition::RowIds ? Level(in[3 + i].ints()) : level_of_splits(in[3 + i]));
    shape.push_back(levels.back().widest);
  }
  shape.insert(shape.end(), values.shape().begin() + 1, values.shape().end());
  const Ints wanted = in[0].rank() ? in[0].ints() : Ints(shape.size(), -1);
  for (size_t axis = 0; axis <= levels.size(); ++axis) shape[axis] = wanted[axis] == -1 ? shape[axis] : wanted[axis];
  if (!dense) dense = Tensor(values.type(), shape);
  if (dense.size() == 0) return;

  for (int64_t& place : places) place = place < shape[0] ? place : kNoRow;
  for (size_t axis = 1; axis <= levels.size(); ++axis) {
    const Level& level = levels[axis - 1];
    Ints below(level.rows.size());
    for (size_t i = 0; i < below.size(); ++i) {
      const int64_t parent = places[checked_index(level.rows[i], std::ssize(places))];
      below[i] = parent != kNoRow && level.columns[i] < shape[axis] ? parent * shape[axis] + level.columns[i] : kNoRow;
    }
    places = std::move(below);
  }
  if (std::ssize(places) != values.dim(0)) fail("its rows hold {} values, not {}", places.size(), values.dim(0));

  dense.assign(evaluate(BroadcastTo(), {fallback, vector_of(Type::I64, shape)})[0]);
  combine_rows(Combine::Assign, dense, values, places, row_width(values));
}

void sparsify(const Tensors& in, Tensors& out) {
  const Tensor& values = in.back();
  const size_t ragged_axes = in.size() - 1;
  std::vector<Level> levels;
  Shape shape = {in[0].size() - 1};
  for (size_t i = 0; i < ragged_axes; ++i) {
    levels.emplace_back(rows_of_splits(in[i], i + 1 < ragged_axes ? in[i + 1].size() - 1 : values.dim(0)));
    shape.push_back(levels.back().widest);
  }
  shape.insert(shape.end(), values.shape().begin() + 1, values.shape().end());
  int64_t* coordinates = out[0].mutable_values<int64_t>().data();
  Ints index(values.rank());
  for (int64_t i = 0; i < values.size(); ++i, next_index(index, values.shape()), coordinates += shape.size()) {
    std::copy(index.begin(), index.end(), coordinates + ragged_axes);
    for (size_t axis = ragged_axes; axis > 0; --axis) {
      const int64_t entry = coordinates[axis];
      coordinates[axis] = levels[axis - 1].columns[entry];
      coordinates[axis - 1] = levels[axis - 1].rows[entry];
    }
  }
  out[1].assign(values);
  out[2].assign(shape);
}

void make_ranges(const Tensors& in, Tensors& out) {
  Ints splits = {0};
  Tensors ranges;
  for (int64_t row = 0; row + 1 < out[0].size(); ++row) {
    Tensors bounds;
    for (const Tensor& bound : in) bounds.push_back(bound.rank() ? taken(bound, Ints{row}).reshaped({}) : bound);
    const bool is_empty = (bounds[1].doubles()[0] - bounds[0].doubles()[0]) * bounds[2].doubles()[0] < 0;
    ranges.push_back(is_empty ? Tensor(in[0].type(), {0}) : evaluate(Range(), bounds)[0]);
    splits.push_back(splits.back() + ranges.back().size());
  }
  out[0].assign(splits);
  out[1] = Tensor(in[0].type(), {splits.back()});
  for (size_t i = 0; i < ranges.size(); ++i) copy_elements(out[1], splits[i], ranges[i], 0, ranges[i].size());
}

void gather_ragged(Type split_type, const Tensors& in, Tensors& out) {
  const size_t ragged_axes = in.size() - 2;
  const Tensor &values = in[ragged_axes], &indices = in.back();
  size_t port = 0;
  for (int axis = 1; axis < indices.rank(); ++axis)
    out[port++] = vector_of(split_type, even_splits(indices.shape(), axis));
  Ints picks = indices.ints();
  for (size_t i = 0; i < ragged_axes; ++i) {
    const Ints splits = checked_splits(in[i], i + 1 < ragged_axes ? in[i + 1].size() - 1 : values.dim(0));
    Ints kept = {0};
    for (const int64_t row : picks) {
      checked_index(row, std::ssize(splits) - 1);
      kept.push_back(checked_add(kept.back(), splits[row + 1] - splits[row]));
    }
    Ints below = index_list(kept.back());
    for (size_t k = 0; k < picks.size(); ++k) {
      for (int64_t at = kept[k]; at < kept[k + 1]; ++at) below[at] = splits[picks[k]] + at - kept[k];
    }
    if (i > 0 || indices.rank() > 0) out[port++] = vector_of(split_type, kept);
    picks = std::move(below);
  }
  out[port] = taken(values, picks);
}

}  // namespace

Ints checked_splits(const Tensor& splits, int64_t count) {
  Ints all = splits.ints();
  if (all.empty() || all[0] != 0 || all.back() != count || !std::ranges::is_sorted(all)) {
    fail("its row splits do not ascend from 0 to {}", count);
  }
  return all;
}

Ints rows_of_splits(const Tensor& splits, int64_t count) {
  const Ints all = checked_splits(splits, count);
  Ints rows = index_list(count);
  for (int64_t row = 0; row + 1 < std::ssize(all); ++row)
    std::fill(rows.begin() + all[row], rows.begin() + all[row + 1], row);
  return rows;
}

Ints even_splits(const Shape& shape, int axis) {
  Ints splits = count_up(checked_add(volume(std::span(shape).first(axis)), 1));
  for (int64_t& split : splits) split = checked_mul(split, shape[axis]);
  return splits;
}

OpPtr ragged_to_dense(std::vector<Partition> partitions) {
  const bool is_valid = !partitions.empty() && partitions.size() <= kMaxRank && partitions[0] != Partition::RowIds &&
                        partitions.back() != Partition::RowCount &&
                        std::count(partitions.begin() + 1, partitions.end(), Partition::RowCount) == 0;
  if (!is_valid) fail("its row partitions do not describe a ragged tensor");
  std::string kinds;
  for (const Partition partition : partitions) {
    kinds += partition == Partition::RowCount ? "count " : partition == Partition::RowIds ? "ids " : "splits ";
  }
  kinds.pop_back();
  return define({.name = "RaggedToDense",
                 .attributes = {{"partitions", kinds}},
                 .rules = [=](Solver& s, Ports in, Ports out) { to_dense_rules(partitions, s, in, out[0]); },
                 .eval = [=](const Tensors& in, Tensors& out) { densify(partitions, in, out[0]); }});
}

OpPtr ragged_to_sparse() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    if (in.size() < 2) fail("it needs splits and values");
    for (size_t i = 0; i + 1 < in.size(); ++i) expect_integers(s, in[i], 1);
    s.require_rank(in.back(), 1);
    const Dim count = in.back()->size(), rank = in.back().rank.get() + int64_t(in.size() - 1);
    expect(s, out[0], Type::I64, {count, rank});
    s.equals(out[1].type, in.back().type);
    s.equals(out[1].shape, Dims{count});
    expect(s, out[2], Type::I64, {rank});
  };
  return define({.name = "RaggedToSparse", .outputs = 3, .rules = rules, .eval = sparsify});
}

OpPtr ragged_fill_empty_rows() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    for (const Ports& ports : {in, out}) {
      expect(s, ports[0], Type::I64, {Dim()});
      s.equals(ports[1].shape, ports[0].shape);
      s.equals(ports[1].type, in[3].type);
    }
    expect(s, out[2], Type::Bool, {expect_count(s, in[2])});
    s.alike(out[3], in[0]);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    out = evaluate(*fill_empty_rows(), {in[0].reshaped({in[0].size(), 1}), in[1], in[2].reshaped({1}), in[3]});
    out[0] = out[0].reshaped({out[0].size()});
  };
  return define({.name = "RaggedFillEmptyRows", .outputs = 4, .rules = rules, .eval = eval});
}

OpPtr ragged_range(Type split_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    s.require(in[0].type, is_real, "real numbers");
    expect(s, out[0], split_type, {Dim()});
    s.equals(out[1].rank, 1);
    int scalars = 0;
    for (size_t i = 0; i < 3; ++i) {
      s.equals(in[i].type, out[1].type);
      scalars += in[i]->rank() == 0;
      if (in[i]->rank() > 0) s.equals(in[i].rank, 1);
      if (in[i]->rank() > 0) s.equals(out[0].shape[0], in[i].shape[0] + 1);
    }
    if (scalars == 3) s.equals(out[0].shape[0], 2);
  };
  return define({.name = "RaggedRange",
                 .attributes = {{"split_type", split_type}},
                 .outputs = 2,
                 .rules = rules,
                 .eval = make_ranges});
}

OpPtr ragged_gather(size_t result_splits, Type split_type) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    if (in.size() < 3) fail("it needs splits, values and indices");
    const Port values = in[in.size() - 2];
    for (size_t i = 0; i + 2 < in.size(); ++i) expect_integers(s, in[i], 1);
    expect_integers(s, in.back(), int(result_splits + 3 - in.size()));
    for (size_t i = 0; i < result_splits; ++i) expect(s, out[i], split_type, {Dim()});
    s.equals(out.back().type, values.type);
    share_trailing_axes(s, out.back(), 1, values, 1);
  };
  return define({.name = "RaggedGather",
                 .attributes = {{"splits", int64_t(result_splits)}, {"split_type", split_type}},
                 .outputs = result_splits + 1,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { gather_ragged(split_type, in, out); }});
}

}  // namespace tract::ops
