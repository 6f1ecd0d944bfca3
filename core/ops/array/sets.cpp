#include "core/ops/array/sets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/ops/array/scatter.h"
#include "core/ops/array/sparse.h"
#include "core/ops/define.h"

namespace tract::ops {
namespace {

// Integers that sort and compare as the values do.
Ints sort_keys(const Tensor& values) {
  if (values.type() != Type::String) return order_keys(values);
  const auto texts = values.values<std::string>();
  std::vector<std::string_view> sorted(texts.begin(), texts.end());
  std::sort(sorted.begin(), sorted.end());
  Ints keys;
  for (const std::string_view text : texts) keys.push_back(std::ranges::lower_bound(sorted, text) - sorted.begin());
  return keys;
}

// Values in groups, each of which is one index into all the axes but the last.
struct Grouped {
  Shape shape;
  Tensor values;
  /// For each value, the row-major position of its group.
  Ints groups;
};

Grouped dense_groups(const Tensor& x) {
  Grouped grouped{{x.shape().begin(), x.shape().end() - 1}, x.reshaped({x.size()}), count_up(x.size())};
  for (int64_t& group : grouped.groups) group /= x.dim(-1);
  return grouped;
}

// `shape` is that of the groups, if the tensor's own is not binding. Unless `ordered`, a group's entries may come in
// any order, but the groups may not: TensorFlow would then drop or repeat some.
Grouped sparse_groups(std::span<const Tensor> parts, bool ordered, std::optional<Shape> shape = {}) {
  const Shape own = parts[2].ints();
  Grouped grouped{shape.value_or(Shape(own.begin(), own.end() - 1)), parts[1]};
  volume(own);
  volume(grouped.shape);  // no position can overflow if this does not
  for (int64_t entry = 0; entry < parts[1].size(); ++entry) {
    const std::span<const int64_t> index = entry_index(parts[0], entry);
    if (ordered && entry > 0 && !precedes(entry_index(parts[0], entry - 1), index))
      fail("its index {} is repeated or out of order", to_string(index));
    if (!shape) checked_index(index.back(), own.back());
    int64_t& group = grouped.groups.emplace_back(0);
    for (size_t axis = 0; axis < grouped.shape.size(); ++axis)
      group = group * grouped.shape[axis] + checked_index(index[axis], grouped.shape[axis]);
    if (entry > 0 && group < grouped.groups[entry - 1]) fail("its index {} is out of order", to_string(index));
  }
  return grouped;
}

bool is_member(SetFn fn, bool in_a, bool in_b) {
  return std::array{in_a && !in_b, in_b && !in_a, in_a && in_b, true}[size_t(fn)];
}

void combine_sets(SetFn fn, const Grouped& a, const Grouped& b, Tensors& out) {
  if (a.shape != b.shape) fail("its operands hold {} and {} sets", to_string(a.shape), to_string(b.shape));
  const Tensor values = concatenated({a.values, b.values});
  const Ints keys = sort_keys(values);
  Ints groups = a.groups, order = count_up(values.size()), members;
  groups.insert(groups.end(), b.groups.begin(), b.groups.end());
  const auto place = [&](int64_t i) { return std::pair(groups[i], keys[i]); };
  std::stable_sort(order.begin(), order.end(), [&](int64_t i, int64_t j) { return place(i) < place(j); });
  for (size_t first = 0, last = 0; first < order.size(); first = ++last) {
    while (last + 1 < order.size() && place(order[last + 1]) == place(order[first])) ++last;
    if (is_member(fn, order[first] < a.values.size(), order[last] >= a.values.size())) members.push_back(order[first]);
  }
  const int64_t rank = std::ssize(a.shape) + 1;
  out[0] = Tensor(Type::I64, {std::ssize(members), rank});
  int64_t *index = out[0].mutable_values<int64_t>().data(), largest = 0;
  for (size_t i = 0; i < members.size(); ++i, index += rank) {
    index[rank - 1] = i > 0 && groups[members[i - 1]] == groups[members[i]] ? index[-1] + 1 : 0;
    largest = std::max(largest, index[rank - 1] + 1);
    for (int64_t axis = rank - 1, rest = groups[members[i]]; axis-- > 0; rest /= a.shape[axis])
      index[axis] = rest % a.shape[axis];
  }
  Shape shape = a.shape;
  shape.push_back(largest);
  out[1] = taken(values, members);
  out[2] = vector_of(Type::I64, shape);
}

// Gives the port of its values.
Port set_rules(Solver& s, Ports in, size_t first, bool is_sparse, const Linear& rank) {
  if (is_sparse) sparse_rules(s, in, first);
  const DimRef own = is_sparse ? in[first].shape[1] : in[first].rank;
  s.equals(own, rank, "axes");
  if (own.get().is_at_most(1)) fail("it needs tensors of rank 2 or more");
  const auto is_comparable = [](Type type) { return is_real(type) || type == Type::String; };
  s.require(in[first + is_sparse].type, is_comparable, "real numbers or strings");
  return in[first + is_sparse];
}

// If the dims of a sparse tensor are known, all but the last.
std::optional<Dims> group_dims(const Port& shape) {
  std::optional<Dims> dims = shape->dims();
  if (dims && !dims->empty()) dims->pop_back();
  return dims;
}

int64_t levenshtein(const Ints& a, const Ints& b) {
  Ints costs = count_up(std::ssize(b) + 1);
  for (const int64_t symbol : a) {
    int64_t diagonal = costs[0]++;
    for (size_t j = 1; j < costs.size(); ++j) {
      const int64_t best = std::min({costs[j] + 1, costs[j - 1] + 1, diagonal + (symbol != b[j - 1])});
      diagonal = std::exchange(costs[j], best);
    }
  }
  return costs.back();
}

void measure_edits(bool normalises, const Tensors& in, Tensors& out) {
  Shape shape = in[2].ints();
  std::ranges::transform(shape, in[5].ints(), shape.begin(), std::ranges::max);
  shape.pop_back();
  const Ints keys = sort_keys(concatenated({in[1], in[4]}));
  std::map<int64_t, std::array<Ints, 2>> pairs;
  auto key = keys.begin();
  for (const size_t side : {0, 1}) {
    for (const int64_t group : sparse_groups(std::span(in).subspan(3 * side), false, shape).groups)
      pairs[group][side].push_back(*key++);
  }
  out[0] = Tensor::zeros(Type::F32, shape);
  for (const auto& [group, pair] : pairs) {
    const auto edits = float(levenshtein(pair[0], pair[1]));
    out[0].mutable_values<float>()[group] = normalises ? edits / float(pair[1].size()) : edits;
  }
}

}  // namespace

OpPtr set_operation(SetFn fn, int sparse_operands, bool ordered) {
  const size_t second = sparse_operands == 2 ? 3 : 1;
  const auto rules = [=](Solver& s, Ports in, Ports out) {
    sparse_rules(s, out, 0);
    s.equals(out[1].type, set_rules(s, in, 0, sparse_operands == 2, out[0].shape[1]).type);
    s.equals(out[1].type, set_rules(s, in, second, sparse_operands > 0, out[0].shape[1]).type);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    combine_sets(fn, sparse_operands == 2 ? sparse_groups(in, ordered) : dense_groups(in[0]),
                 sparse_operands > 0 ? sparse_groups(std::span(in).subspan(second), ordered) : dense_groups(in[1]),
                 out);
  };
  return define({.name = std::array{"DenseToDenseSetOperation", "DenseToSparseSetOperation",
                                    "SparseToSparseSetOperation"}[sparse_operands],
                 .attributes = {{"set_operation", std::array{"a-b", "b-a", "intersection", "union"}[size_t(fn)]},
                                {"validate_indices", ordered}},
                 .outputs = 3,
                 .rules = rules,
                 .eval = eval});
}

OpPtr set_size(bool ordered) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    set_rules(s, in, 0, true, out[0].rank + 1);
    s.equals(out[0].type, Type::I32);
    if (const std::optional<Dims> dims = group_dims(in[2])) s.equals(out[0].shape, *dims);
  };
  const auto eval = [=](const Tensors& in, Tensors& out) {
    const Grouped sets = sparse_groups(in, ordered);
    Tensors distinct(3);
    combine_sets(SetFn::Union, sets, {sets.shape, Tensor(in[1].type(), {0})}, distinct);
    out[0] = Tensor::zeros(Type::I32, sets.shape);
    for (const int64_t group : sparse_groups(distinct, false).groups) ++out[0].mutable_values<int32_t>()[group];
  };
  return define({.name = "SetSize", .attributes = {{"validate_indices", ordered}}, .rules = rules, .eval = eval});
}

OpPtr edit_distance(bool normalises) {
  const auto rules = [](Solver& s, Ports in, Ports out) {
    const Port guess = set_rules(s, in, 0, true, out[0].rank + 1);
    s.equals(guess.type, set_rules(s, in, 3, true, out[0].rank + 1).type);
    s.equals(out[0].type, Type::F32);
    const std::optional<Dims> a = group_dims(in[2]), b = group_dims(in[5]);
    for (size_t axis = 0; a && b && axis < std::min(a->size(), b->size()); ++axis)
      s.equals(out[0].shape[int64_t(axis)], max((*a)[axis], (*b)[axis]));
    if (out[0]->size() == 0) fail("it has no sequences to compare");
  };
  return define({.name = "EditDistance",
                 .attributes = {{"normalize", normalises}},
                 .rules_check_values = true,
                 .rules = rules,
                 .eval = [=](const Tensors& in, Tensors& out) { measure_edits(normalises, in, out); }});
}

}  // namespace tract::ops
