#include "core/ops/array/sparse.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/checked.h"
#include "core/graph/infer.h"
#include "core/ops/array/rows.h"
#include "core/ops/array/scatter.h"
#include "core/ops/copy.h"
#include "core/ops/define.h"
#include "core/ops/math/binary.h"

namespace tract::ops {
namespace {

Ints column_of(const Tensor& indices, int64_t column, int64_t size) {
  Ints all = indices.ints(), entries(indices.dim(0));
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = checked_index(all[i * indices.dim(1) + column], size);
  return entries;
}

// Where each row begins once the entries are grouped by row.
Ints splits_of(const Ints& rows, int64_t row_count) {
  Ints splits = index_list(checked_add(row_count, 1), 0);
  for (const int64_t row : rows) ++splits[row + 1];
  std::partial_sum(splits.begin(), splits.end(), splits.begin());
  return splits;
}

int64_t row_count_of(const Tensor& shape) {
  if (shape.size() == 0 || shape.ints()[0] < 0) fail("{} is not the shape of a sparse tensor", to_string(shape.ints()));
  return shape.ints()[0];
}

void reshape_entries(const Tensors& in, Tensors& out) {
  const Ints from = in[1].ints();
  Ints to = in[2].ints();
  if (const auto open = std::ranges::find(to, -1); open != to.end()) {
    *open = 1;
    *open = volume(to) == 0 ? -1 : volume(from) / volume(to);
  }
  if (volume(to) != volume(from)) fail("it cannot reshape {} to {}", to_string(from), to_string(in[2].ints()));
  out[1].assign(to);
  if (from == to) return out[0].assign(in[0]);
  int64_t* index = out[0].mutable_values<int64_t>().data();
  for (int64_t position : flat_positions(in[0], in[0].dim(0), from)) {
    for (size_t axis = to.size(); axis-- > 0; position /= to[axis]) index[axis] = position % to[axis];
    index += to.size();
  }
}

void slice_entries(const Tensors& in, Tensors& out) {
  const Ints begin = in[3].ints(), wanted = in[4].ints();
  Ints shape = in[2].ints(), kept = count_up(in[1].size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (wanted[axis] < 0 || shape[axis] < 0) fail("it cannot slice from {} by {}", begin[axis], wanted[axis]);
    shape[axis] = std::clamp<int64_t>(checked_add(shape[axis], checked_mul(begin[axis], -1)), 0, wanted[axis]);
    // As in TensorFlow, an entry within the slice is kept even if it lies outside the tensor's shape.
    std::erase_if(kept, [&](int64_t entry) {
      const int64_t at = in[0].values<int64_t>()[entry * shape.size() + axis];
      return at < begin[axis] || uint64_t(at) - uint64_t(begin[axis]) >= uint64_t(wanted[axis]);
    });
  }
  out[0] = taken(in[0], kept);
  for (int64_t i = 0; i < out[0].size(); ++i) out[0].mutable_values<int64_t>()[i] -= begin[i % begin.size()];
  out[1] = taken(in[1], kept);
  out[2].assign(shape);
}

void fill_rows(const Tensors& in, Tensors& out) {
  const int64_t row_count = row_count_of(in[2]), rank = in[0].dim(1);
  Ints places = column_of(in[0], 0, row_count), next = splits_of(places, row_count), empty_rows;
  for (int64_t row = 0; row < row_count; ++row) {
    const bool is_empty = next[row] == next[row + 1];
    out[2].mutable_values<bool>()[row] = is_empty;
    next[row] += std::ssize(empty_rows);
    if (is_empty) empty_rows.push_back(row);
  }
  for (int64_t& place : places) place = next[place]++;
  const int64_t count = std::ssize(places) + std::ssize(empty_rows);
  out[0] = Tensor::zeros(Type::I64, {count, rank});
  out[1] = Tensor(in[1].type(), {count});
  fill_from(out[1], in[3]);
  for (const int64_t row : empty_rows) out[0].mutable_values<int64_t>()[next[row] * rank] = row;
  combine_rows(Combine::Assign, out[0], in[0], places, rank);
  combine_rows(Combine::Assign, out[1], in[1], places, 1);
  out[3].assign(places);
}

void concat_entries(int64_t given_axis, const Tensors& in, Tensors& out) {
  const size_t count = in.size() / 3;
  Shape shape = in[2 * count].ints();
  const int axis = resolve_axis(given_axis, shape.size());
  shape[axis] = 0;
  Tensors indices;
  for (size_t part = 0; part < count; ++part) {
    Shape own = in[2 * count + part].ints();
    if (volume(own) == 0 && in[part].dim(0) > 0) fail("a part has entries and the empty shape {}", to_string(own));
    const int64_t length = std::exchange(own[axis], shape[axis]);
    if (own != shape)
      fail("it cannot join the shapes {} and {}", to_string(in[2 * count].ints()),
           to_string(in[2 * count + part].ints()));
    const auto all = indices.emplace_back(in[part].clone()).mutable_values<int64_t>();
    for (size_t i = axis; i < all.size(); i += shape.size()) all[i] = checked_add(all[i], shape[axis]);
    shape[axis] = checked_add(shape[axis], length);
  }
  const Tensor joined = concatenated(indices);
  const Ints order = entry_order(joined);
  out[0] = taken(joined, order);
  out[1] = taken(concatenated({&in[count], &in[2 * count]}), order);
  out[2].assign(shape);
}

void split_entries(const Tensors& in, Tensors& out) {
  const int64_t parts = std::ssize(out) / 3;
  Shape size = in[3].ints(), begin(size.size());
  const int axis = resolve_axis(in[0].ints()[0], size.size());
  const int64_t length = size[axis];
  if (parts > length) fail("it cannot split an axis of {} into {} parts", length, parts);
  flat_positions(in[1], in[2].size(), size);  // refuses an entry outside the shape
  for (int64_t part = 0; part < parts; ++part, begin[axis] += size[axis]) {
    size[axis] = length / parts + (part < length % parts);
    const Tensors slice =
        evaluate(*sparse_slice(), {in[1], in[2], in[3], vector_of(Type::I64, begin), vector_of(Type::I64, size)});
    for (int64_t i = 0; i < 3; ++i) out[i * parts + part] = slice[i];
  }
}

}  // namespace

void sparse_rules(Solver& s, Ports ports, size_t first, const Dim& rank, size_t step) {
  const Port indices = ports[first], values = ports[first + step], shape = ports[first + 2 * step];
  expect(s, indices, Type::I64, {Dim(), rank});
  expect(s, shape, Type::I64, {rank});
  share_leading_axes(s, values, 0, indices, 1);
  s.equals(shape.shape[0], indices.shape[1]);
}

void same_entries_rules(Solver& s, Ports in, Ports out) {
  sparse_rules(s, in, 0);
  expect(s, out[0], Type::I64, {Dim(), in[0]->dim(1)});
  s.equals(out[1].type, in[1].type);
  share_leading_axes(s, out[1], 0, out[0], 1);
}

std::span<const int64_t> entry_index(const Tensor& indices, int64_t entry) {
  return indices.values<int64_t>().subspan(entry * indices.dim(1), indices.dim(1));
}

bool precedes(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::ranges::lexicographical_compare(a, b);
}

Ints entry_order(const Tensor& indices) {
  Ints order = count_up(indices.dim(0));
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return precedes(entry_index(indices, a), entry_index(indices, b)); });
  return order;
}

std::pair<Tensor, Tensor> sparse_layout(const Ints& splits) {
  Tensor indices(Type::I64, {splits.back(), 2});
  int64_t *next = indices.mutable_values<int64_t>().data(), widest = 0;
  for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
    widest = std::max(widest, splits[row + 1] - splits[row]);
    for (int64_t column = 0; column < splits[row + 1] - splits[row]; ++column) {
      *next++ = row;
      *next++ = column;
    }
  }
  return {indices, vector_of(Type::I64, {std::ssize(splits) - 1, widest})};
}

std::optional<Ints> row_splits(const Tensor& indices, const Tensor& shape) {
  const int64_t row_count = row_count_of(shape);
  const Ints rows = column_of(indices, 0, row_count);
  return std::ranges::is_sorted(rows) ? std::optional(splits_of(rows, row_count)) : std::nullopt;
}

OpPtr sparse_reshape() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect(s, in[1], Type::I64, {Dim()});
    expect(s, in[2], Type::I64, {Dim()});
    expect(s, in[0], Type::I64, {Dim(), in[1]->dim(0)});
    expect(s, out[0], Type::I64, {in[0]->dim(0), in[2]->dim(0)});
    s.alike(out[1], in[2]);
  };
  return define({.name = "SparseReshape", .outputs = 2, .rules = rules, .eval = reshape_entries});
}

OpPtr sparse_reorder() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    same_entries_rules(s, in, out);
    s.equals(out[1].shape, in[1].shape);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    const Ints order = entry_order(in[0]);
    for (const size_t i : {0, 1}) out[i] = taken(in[i], order);
  };
  return define({.name = "SparseReorder", .outputs = 2, .rules = rules, .eval = eval});
}

OpPtr sparse_slice() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    same_entries_rules(s, in, out);
    for (const Port& bounds : {in[3], in[4], out[2]}) s.alike(bounds, in[2]);
  };
  return define({.name = "SparseSlice", .outputs = 3, .rules = rules, .eval = slice_entries});
}

OpPtr sparse_concat(int64_t axis) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    const size_t count = in.size() / 3;
    if (count == 0 || in.size() % 3 != 0) fail("it needs indices, values and a shape for each part");
    sparse_rules(s, out, 0);
    Linear entries = 0;
    for (size_t part = 0; part < count; ++part) {
      sparse_rules(s, in, part, {}, count);
      s.equals(in[count + part].type, out[1].type);
      s.alike(in[2 * count + part], out[2]);
      entries.add(in[part].shape[0]);
    }
    s.equals(out[0].shape[0], entries);
  };
  return define({.name = "SparseConcat",
                 .attributes = {{"concat_dim", axis}},
                 .outputs = 3,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { concat_entries(axis, in, out); }});
}

OpPtr sparse_split(size_t parts) {
  if (parts == 0) fail("it has no parts");
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[0], 0);
    sparse_rules(s, in, 1);
    for (size_t part = 0; part < parts; ++part) {
      sparse_rules(s, out, part, in[1]->dim(1), parts);
      s.equals(out[parts + part].type, in[2].type);
    }
  };
  return define({.name = "SparseSplit",
                 .attributes = {{"num_split", parts}},
                 .outputs = 3 * parts,
                 .rules = rules,
                 .eval = split_entries});
}

OpPtr fill_empty_rows() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    same_entries_rules(s, in, out);
    s.equals(in[3].type, in[1].type);
    s.equals(in[3].rank, 0);
    expect(s, out[2], Type::Bool, {in[2].value[0].get()});
    expect(s, out[3], Type::I64, {in[0]->dim(0)});
  };
  return define({.name = "FillEmptyRows", .outputs = 4, .rules = rules, .eval = fill_rows});
}

OpPtr sparse_matmul(bool transpose_sparse, bool transpose_dense) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[0]);
    s.equals(in[0].shape, Dims{Dim(), 2});
    share_leading_axes(s, in[1], 0, in[0], 1);
    s.require(in[1].type, is_real, "real numbers");
    for (const Port& matrix : {in[3], out[0]}) s.equals(matrix, Fact(in[1]->type, Dims(2)));
    const Dims shape = expect_integer_vector(s, in[2], 2);
    s.equals(in[3].shape[transpose_dense], shape[!transpose_sparse], "rows");
    s.equals(out[0].shape, Dims{shape[transpose_sparse], in[3]->dim(!transpose_dense)});
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Tensor dense = transposed(in[3], {transpose_dense, !transpose_dense});
    const Tensor picked = taken(dense, column_of(in[0], !transpose_sparse, dense.dim(0)));
    const Tensor terms = evaluate(Binary(BinaryFn::Mul), {picked, in[1].reshaped({in[1].size(), 1})})[0];
    fill_from(out[0], Tensor::zeros(out[0].type(), {}));
    combine_rows(Combine::Add, out[0], terms, column_of(in[0], transpose_sparse, out[0].dim(0)), dense.dim(1));
  };
  return define({.name = "SparseMatMul",
                 .attributes = {{"transpose_sparse", transpose_sparse}, {"transpose_dense", transpose_dense}},
                 .rules = rules,
                 .eval = eval,
                 .multiply_adds = [](const Facts& in, const Facts& out) { return in[1].size() * out[0].dim(1); }});
}

}  // namespace tract::ops
