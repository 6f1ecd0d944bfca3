#include "core/passes/einsum.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/function_ref.h"
#include "core/ops/array/join.h"
#include "core/ops/array/view.h"
#include "core/ops/build.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"

namespace tract {
namespace {

// One character per axis.
using Labels = std::string;

struct Operand {
  Outlet outlet;
  Labels labels;
};

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

// Those of `labels` that `other` has, or lacks, in their own order.
Labels among(Labels labels, const Labels& other, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return has(other, label) != wanted; });
  return labels;
}

Ints positions(const Labels& labels, const Labels& within) {
  Ints found;
  for (const char label : labels) found.push_back(int64_t(within.find(label)));
  return found;
}

Outlet arranged(Patch& patch, const Operand& x, const Labels& order) {
  return order == x.labels ? x.outlet : ops::transpose(patch, x.outlet, positions(order, x.labels));
}

Operand summed_to(Patch& patch, const Operand& x, const Labels& needed) {
  const Ints axes = positions(among(x.labels, needed, false), x.labels);
  if (axes.empty()) return x;
  return {ops::reduce(patch, ops::ReduceFn::Sum, x.outlet, axes, false), among(x.labels, needed)};
}

// Moving the last axis costs more than moving whole rows. A constant is moved once only.
double transpose_cost(const Fact& fact, const Labels& from, const Labels& to) {
  if (from == to) return 0;
  double cost = from.back() == to.back() ? 1 : 2;
  if (fact.value) return cost;
  for (const Dim& dim : *fact.shape) cost *= double(dim.integer().value_or(16));
  return cost;
}

// left[batch, rows, depth] x right[batch, depth, columns], where either may be stored transposed.
struct Product {
  Labels left_order() const { return batch + (transpose_left ? depth + rows : rows + depth); }
  Labels right_order() const { return batch + (transpose_right ? columns + depth : depth + columns); }
  Labels result_order() const { return batch + rows + columns; }

  Operand left, right;
  Labels batch, rows, columns, depth;
  bool transpose_right = false, transpose_left = false;
};

// The orders that the labels of `group` have in each of `terms`, without repeats.
std::vector<Labels> orders_of(const Labels& group, std::initializer_list<Labels> terms) {
  std::vector<Labels> orders;
  for (const Labels& term : terms) {
    if (Labels order = among(term, group); !std::ranges::count(orders, order)) orders.push_back(std::move(order));
  }
  return orders;
}

// Each group of labels may take its order from any term that has it, and each side may be stored either way.
void for_each_product(const Operand& left, const Operand& right, const Labels& result,
                      FunctionRef<void(const Product&)> visit) {
  const Labels &a = left.labels, &b = right.labels, shared = among(a, b);
  const std::vector<Labels> batches = orders_of(among(shared, result), {result, a, b}),
                            rows = orders_of(among(a, shared, false), {a, result}),
                            columns = orders_of(among(b, shared, false), {b, result}),
                            depths = orders_of(among(shared, result, false), {a, b});
  const size_t count = 4 * batches.size() * rows.size() * columns.size() * depths.size();
  for (size_t index = 0; index < count; ++index) {
    size_t rest = index;
    const auto pick = [&](size_t options) { return std::exchange(rest, rest / options) % options; };
    visit({.left = left,
           .right = right,
           .batch = batches[pick(batches.size())],
           .rows = rows[pick(rows.size())],
           .columns = columns[pick(columns.size())],
           .depth = depths[pick(depths.size())],
           .transpose_right = pick(2) == 1,
           .transpose_left = pick(2) == 1});
  }
}

Product cheapest_product(const Patch& patch, const Operand& a, const Operand& b, const Labels& result,
                         const Fact& output) {
  Product best;
  double least = INFINITY;
  const auto consider = [&](const Product& p) {
    const double cost = transpose_cost(patch.fact(p.left.outlet), p.left.labels, p.left_order()) +
                        transpose_cost(patch.fact(p.right.outlet), p.right.labels, p.right_order()) +
                        transpose_cost(output, p.result_order(), result) +
                        (patch.fact(p.left.outlet).value ? 4 : 0);  // weights are packed on the right
    if (cost >= least) return;
    least = cost;
    best = p;
  };
  for_each_product(a, b, result, consider);
  for_each_product(b, a, result, consider);
  return best;
}

// The size of some axes of a tensor, taken as one.
struct Extent {
  Outlet tensor;
  Ints axes;
};

// A dim that only a run can tell is read off its tensor.
Outlet shaped(Patch& patch, Outlet x, const std::vector<Extent>& extents) {
  Dims shape;
  for (const auto& [tensor, axes] : extents) {
    Dim& size = shape.emplace_back(1);
    for (const int64_t axis : axes) size = size * patch.fact(tensor).dim(axis);
  }
  if (std::ranges::all_of(shape, &Dim::is_known))
    return patch.fact(x).shape == shape ? x : ops::reshape(patch, x, shape);
  Outlets sizes;
  for (const auto& [tensor, axes] : extents) {
    Outlet& size = sizes.emplace_back(patch.constant(Type::I32, 1));
    for (const int64_t axis : axes)
      size = ops::binary(patch, ops::BinaryFn::Mul, size, ops::size_along(patch, tensor, int(axis)));
  }
  return patch.add(make_op<ops::Reshape>(), {x, patch.add(make_op<ops::Pack>(0), sizes)});
}

Operand multiply(Patch& patch, const Product& p) {
  const auto add_each = [](std::vector<Extent>& extents, const Operand& x, const Labels& labels) {
    for (const int64_t axis : positions(labels, x.labels)) extents.push_back({x.outlet, {axis}});
  };
  const auto matrices = [&](const Operand& x, const Labels& order, const Labels& free, bool is_depth_first) {
    if (free.size() == 1 && p.depth.size() == 1) return arranged(patch, x, order);
    std::vector<Extent> extents;
    add_each(extents, x, p.batch);
    extents.push_back({x.outlet, positions(is_depth_first ? p.depth : free, x.labels)});
    extents.push_back({x.outlet, positions(is_depth_first ? free : p.depth, x.labels)});
    return shaped(patch, arranged(patch, x, order), extents);
  };
  const Outlet left = matrices(p.left, p.left_order(), p.rows, p.transpose_left);
  const Outlet right = matrices(p.right, p.right_order(), p.columns, !p.transpose_right);
  const Outlet y = patch.add(make_op<ops::MatMul>(p.transpose_left, p.transpose_right), {left, right});
  std::vector<Extent> extents;
  add_each(extents, {y, p.batch}, p.batch);
  add_each(extents, p.left, p.rows);
  add_each(extents, p.right, p.columns);
  if (p.rows.size() == 1 && p.columns.size() == 1) return {y, p.result_order()};
  return {shaped(patch, y, extents), p.result_order()};
}

// einsum(a, b) = transpose(matmul(transpose(sum(a)), transpose(sum(b))))
std::optional<Patch> lower_einsum(Match& match) {
  const auto* einsum = match.node.as<ops::Einsum>();
  if (!einsum) return std::nullopt;
  const Facts in = match.graph.input_facts(match.id);
  const auto is_sized = [](const Fact& fact) { return fact.shape && fact.size().integer() != 0; };
  if (!std::ranges::all_of(in, is_sized)) return match.decline("an operand is empty, or its rank is unknown");
  const ops::Einsum::Terms terms = *einsum->terms(in);
  for (const Labels& term : terms) {
    const auto repeats = [&](char label) { return term.find(label) != term.rfind(label); };
    if (std::ranges::any_of(term, repeats)) return match.decline("it takes or makes a diagonal");
  }
  Patch patch(match.graph);
  const Labels& result = terms.back();
  Operand y = summed_to(patch, {match.input(0), terms[0]}, result + terms[1]);
  if (in.size() == 2) {
    const Operand other = summed_to(patch, {match.input(1), terms[1]}, result + terms[0]);
    y = multiply(patch, cheapest_product(patch, y, other, result, match.fact(match.output())));
  }
  return match.replace(patch, arranged(patch, y, result));
}

}  // namespace

Rewrite einsum_lowering() { return {"lower_einsum", lower_einsum}; }

}  // namespace tract
