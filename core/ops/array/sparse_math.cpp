#include "core/ops/array/sparse_math.h"

#include <algorithm>
#include <cmath>

#include "core/graph/infer.h"
#include "core/ops/array/scatter.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"
#include "core/ops/math/reduce.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

// The entries of two sparse tensors, merged in order.
struct Merged {
  explicit Merged(const Tensors& in) {
    if (in[2].ints() != in[5].ints())
      fail("its operands have the shapes {} and {}", to_string(in[2].ints()), to_string(in[5].ints()));
    const int64_t a_count = in[1].size(), b_count = in[4].size();
    for (int64_t i = 0, j = 0; i < a_count || j < b_count;) {
      const bool a_leads = j == b_count || (i < a_count && precedes(entry_index(in[0], i), entry_index(in[3], j)));
      const bool b_leads = !a_leads && (i == a_count || precedes(entry_index(in[3], j), entry_index(in[0], i)));
      a.push_back(b_leads ? kNoRow : i++);
      b.push_back(a_leads ? kNoRow : j++);
    }
    indices = Tensor(Type::I64, {std::ssize(a), in[0].dim(1)});
    take_rows(indices, in[0], a, indices.dim(1));
    take_rows(indices, in[3], b, indices.dim(1));
  }

  Tensor combined(Combine fn, const Tensors& in) const {
    Tensor left = Tensor::zeros(in[1].type(), {std::ssize(a)}), right = left.clone();
    take_rows(left, in[1], a, 1);
    take_rows(right, in[4], b, 1);
    combine_rows(fn, left, right, count_up(left.size()), 1);
    return left;
  }

  /// The entry that each operand has at each index.
  Ints a, b;
  Tensor indices;
};

void sized_sparse_rules(Solver& s, Ports in) {
  sparse_rules(s, in, 0);
  if (const std::optional<Ints> shape = in[2]->ints()) volume(*shape);  // refuses a negative size
}

void two_sparse_rules(Solver& s, Ports in, Ports out) {
  for (const size_t first : {0, 3}) sparse_rules(s, in, first);
  s.require(in[1].type, is_number, "numbers");
  s.alike(in[2], in[5]);
  s.equals(in[4].type, in[1].type);
  same_entries_rules(s, in, out);
}

void add_entries(const Tensors& in, Tensors& out) {
  const Merged merged(in);
  const Tensor sums = merged.combined(Combine::Add, in);
  const Widened<std::complex<double>> wide(sums);
  const double threshold = in[6].doubles()[0];
  Ints kept = count_up(sums.size());
  std::erase_if(kept, [&](int64_t i) {
    return merged.a[i] != kNoRow && merged.b[i] != kNoRow && !(std::abs(wide[i]) >= threshold);
  });
  out = {taken(merged.indices, kept), taken(sums, kept), in[2].clone()};
}

Tensor dense_at_entries(const Tensors& in) {
  const Shape shape = in[2].ints(), &own = in[3].shape();
  const auto fits = [](int64_t size, int64_t whole) { return size == 1 || size == whole; };
  if (own.size() > shape.size() || !std::equal(own.rbegin(), own.rend(), shape.rbegin(), fits))
    fail("it cannot broadcast {} to the sparse tensor's shape {}", to_string(own), to_string(shape));
  const Ints strides = broadcast_strides(own, shape);
  Ints positions = index_list(in[1].size(), 0);
  for (int64_t entry = 0; entry < in[1].size(); ++entry) {
    for (size_t axis = 0; axis < shape.size(); ++axis)
      positions[entry] += checked_index(entry_index(in[0], entry)[axis], shape[axis]) * strides[axis];
  }
  return taken(in[3].reshaped({in[3].size()}), positions);
}

// Those columns of the indices. `kNoRow` gives zeros.
Tensor index_columns(const Tensor& indices, const Ints& columns) {
  Tensor picked(Type::I64, {indices.dim(0), std::ssize(columns)});
  int64_t* next = picked.mutable_values<int64_t>().data();
  for (int64_t entry = 0; entry < indices.dim(0); ++entry) {
    for (const int64_t column : columns) *next++ = column == kNoRow ? 0 : entry_index(indices, entry)[column];
  }
  return picked;
}

// The entries that have the same index.
struct Groups {
  explicit Groups(const Tensor& indices) : of_entry(index_list(indices.dim(0))) {
    for (const int64_t entry : entry_order(indices)) {
      if (firsts.empty() || precedes(entry_index(indices, firsts.back()), entry_index(indices, entry)))
        firsts.push_back(entry);
      of_entry[entry] = std::ssize(firsts) - 1;
    }
  }

  Tensor reduced(Combine fn, const Tensor& values) const {
    Tensor totals = fn == Combine::Add ? Tensor::zeros(values.type(), {std::ssize(firsts)}) : taken(values, firsts);
    combine_rows(fn, totals, values, of_entry, 1);
    return totals;
  }

  Ints of_entry, firsts;
};

// The axis that each axis of a reduction's result comes from.
Ints axes_left(const Ints& axes, size_t rank, bool keep_dims) {
  const std::vector<bool> is_reduced = listed_axes(axes, rank);
  Ints left;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (!is_reduced[axis] || keep_dims) left.push_back(is_reduced[axis] ? kNoRow : int64_t(axis));
  }
  return left;
}

void reduce_entries(Combine fn, bool keep_dims, const Tensors& in, Tensors& out) {
  const Ints left = axes_left(in[3].ints(), in[2].size(), keep_dims), whole = in[2].ints();
  Shape shape;
  for (const int64_t axis : left) shape.push_back(axis == kNoRow ? 1 : whole[axis]);
  const Tensor projected = index_columns(in[0], left);
  const Groups groups(projected);
  const Tensor indices = taken(projected, groups.firsts), totals = groups.reduced(fn, in[1]);
  if (out.size() == 3) {
    out = {indices, totals, vector_of(Type::I64, shape)};
    return;
  }
  out[0] = Tensor::zeros(totals.type(), shape);
  combine_rows(Combine::Assign, out[0], totals, flat_positions(indices, totals.size(), shape), 1);
}

void normalise_entries(const Tensors& in, Tensors& out) {
  const Groups rows(index_columns(in[0], count_up(in[0].dim(1) - 1)));
  const Widened<double> greatest(rows.reduced(Combine::Max, in[1]));
  std::vector<double> shares = in[1].doubles(), totals(rows.firsts.size());
  for (size_t i = 0; i < shares.size(); ++i)
    totals[rows.of_entry[i]] += shares[i] = std::exp(shares[i] - greatest[rows.of_entry[i]]);
  for (size_t i = 0; i < shares.size(); ++i) shares[i] /= totals[rows.of_entry[i]];
  out[0].assign(taken(Tensor::of(in[1].shape(), shares), entry_order(in[0])));
}

}  // namespace

OpPtr sparse_add() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    two_sparse_rules(s, in, out);
    s.require(in[6].type, is_real, "a real number");
    s.equals(in[6].rank, 0);
    s.alike(out[2], in[2]);
  };
  return define({.name = "SparseAdd", .outputs = 3, .rules = rules, .eval = add_entries});
}

OpPtr sparse_extreme(Combine fn) {
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Merged merged(in);
    flat_positions(merged.indices, merged.indices.dim(0), in[2].ints());  // refuses an entry outside the shape
    out = {merged.indices, merged.combined(fn, in)};
  };
  return define({.name = fn == Combine::Max ? "SparseSparseMaximum" : "SparseSparseMinimum",
                 .outputs = 2,
                 .rules = two_sparse_rules,
                 .eval = eval});
}

OpPtr sparse_add_to_dense() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    expect_integers(s, in[0], 2);
    expect_integers(s, in[2], 1);
    share_leading_axes(s, in[1], 0, in[0], 1);
    s.equals(in[2].shape[0], in[0].shape[1]);
    s.equals(in[2].value, in[3].shape);
    s.require(in[1].type, is_number, "numbers");
    s.equals(in[3].type, in[1].type);
    s.alike(out[0], in[3]);
  };
  const auto eval = [](const Tensors& in, Tensors& out) {
    out[0].assign(in[3]);
    combine_rows(Combine::Add, out[0], in[1], flat_positions(in[0], in[1].size(), in[3].shape()), 1);
  };
  return define({.name = "SparseTensorDenseAdd", .rules_check_values = true, .rules = rules, .eval = eval});
}

OpPtr sparse_with_dense(BinaryFn fn) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    sized_sparse_rules(s, in);
    s.equals(in[3].type, in[1].type);
    s.alike(out[0], in[1]);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) { out = evaluate(Binary(fn), {in[1], dense_at_entries(in)}); };
  return define(
      {.name = "SparseDenseCwise" + Binary(fn).name(), .rules_check_values = true, .rules = rules, .eval = eval});
}

OpPtr sparse_reduce(Combine fn, bool keep_dims, bool gives_sparse) {
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    sized_sparse_rules(s, in);
    s.require(in[1].type, fn == Combine::Add ? is_number : is_real, fn == Combine::Add ? "numbers" : "real numbers");
    expect_integers(s, in[3]);
    s.equals(out[gives_sparse].type, in[1].type);
    if (gives_sparse) sparse_rules(s, out, 0);
    const std::optional<Dims> whole = in[2]->dims();
    const std::optional<Ints> axes = in[3]->ints();
    if (!whole || !axes) return;
    Dims shape;
    for (const int64_t axis : axes_left(*axes, whole->size(), keep_dims))
      shape.push_back(axis == kNoRow ? 1 : (*whole)[axis]);
    if (!gives_sparse && std::ranges::count(shape, Dim(0)) > 0 && in[1]->size().integer() > 0)
      fail("it has entries and the empty shape {}", to_string(*whole));
    s.equals(out.back().shape, gives_sparse ? Dims{std::ssize(shape)} : shape);
  };
  return define(
      {.name = fmt::format("SparseReduce{}{}", fn == Combine::Add ? "Sum" : "Max", gives_sparse ? "Sparse" : ""),
       .attributes = {{"keep_dims", keep_dims}},
       .outputs = gives_sparse ? 3u : 1u,
       .rules_check_values = true,
       .rules = rules,
       .eval = [=](const Tensors& in, Tensors& out) { reduce_entries(fn, keep_dims, in, out); }});
}

OpPtr sparse_softmax() {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    sized_sparse_rules(s, in);
    if (in[0]->dim(1).is_at_most(1)) fail("it needs a sparse tensor of rank 2 or more");
    s.require(in[1].type, is_float, "a float type");
    s.alike(out[0], in[1]);
  };
  return define({.name = "SparseSoftmax", .rules_check_values = true, .rules = rules, .eval = normalise_entries});
}

}  // namespace tract::ops
