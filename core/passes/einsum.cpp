#include "core/passes/einsum.h"

#include <algorithm>
#include <cmath>

#include "core/ops/build.h"
#include "core/ops/einsum.h"
#include "core/ops/matmul.h"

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
  Labels batch, rows, depth, columns;
  bool transpose_left = false, transpose_right = false;
};

Product cheapest_product(const Patch& patch, const Operand (&operands)[2], const Labels& result, const Fact& output) {
  Product best;
  double least = INFINITY;
  // Each bit is one choice: which operand goes left, whose order each group of labels takes, how each side is stored.
  for (unsigned choices = 0; choices < 256; ++choices) {
    const auto chosen = [&](int bit) { return (choices >> bit & 1) != 0; };
    Product p{operands[chosen(7)], operands[!chosen(7)]};
    const Labels &left = p.left.labels, &right = p.right.labels, shared = among(left, right);
    p.batch = among(chosen(0) ? left : chosen(1) ? right : result, among(shared, result));
    p.rows = among(chosen(2) ? result : left, among(left, shared, false));
    p.columns = among(chosen(3) ? result : right, among(right, shared, false));
    p.depth = among(chosen(4) ? right : left, among(shared, result, false));
    p.transpose_right = chosen(5);
    p.transpose_left = chosen(6);
    const double cost = transpose_cost(patch.fact(p.left.outlet), left, p.left_order()) +
                        transpose_cost(patch.fact(p.right.outlet), right, p.right_order()) +
                        transpose_cost(output, p.result_order(), result) +
                        (patch.fact(p.left.outlet).value ? 4 : 0);  // weights are packed on the right
    if (cost >= least) continue;
    least = cost;
    best = p;
  }
  return best;
}

Outlet shaped(Patch& patch, Outlet x, const Dims& shape) {
  return patch.fact(x).shape == shape ? x : ops::reshape(patch, x, shape);
}

Operand multiply(Patch& patch, const Product& p) {
  const auto sizes = [&](const Operand& x, const Labels& labels) {
    Dims dims;
    for (const int64_t axis : positions(labels, x.labels)) dims.push_back(patch.fact(x.outlet).dim(axis));
    return dims;
  };
  const auto matrices = [&](const Operand& x, const Labels& order, const Labels& free, bool is_depth_first) {
    Dims shape = sizes(x, p.batch);
    shape.push_back(product(sizes(x, is_depth_first ? p.depth : free)));
    shape.push_back(product(sizes(x, is_depth_first ? free : p.depth)));
    return shaped(patch, arranged(patch, x, order), shape);
  };
  const Outlet left = matrices(p.left, p.left_order(), p.rows, p.transpose_left);
  const Outlet right = matrices(p.right, p.right_order(), p.columns, !p.transpose_right);
  const Outlet y = patch.add(make_op<ops::MatMul>(p.transpose_left, p.transpose_right), {left, right});
  Dims shape = *patch.fact(y).shape;
  shape.resize(p.batch.size());
  for (const Dim& dim : sizes(p.left, p.rows)) shape.push_back(dim);
  for (const Dim& dim : sizes(p.right, p.columns)) shape.push_back(dim);
  return {shaped(patch, y, shape), p.result_order()};
}

// einsum(a, b) = transpose(matmul(transpose(sum(a)), transpose(sum(b))))
std::optional<Patch> lower_einsum(Match& match) {
  const auto* einsum = match.node.as<ops::Einsum>();
  if (!einsum) return std::nullopt;
  const Facts in = match.graph.input_facts(match.id);
  const auto is_sized = [](const Fact& fact) { return fact.has_known_dims() && fact.size().integer() != 0; };
  if (!std::ranges::all_of(in, is_sized)) return match.decline("a dim of an operand is unknown or 0");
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
    y = multiply(patch, cheapest_product(patch, {y, other}, result, match.fact(match.output())));
  }
  return match.replace(patch, arranged(patch, y, result));
}

}  // namespace

Rewrite einsum_lowering() { return {"lower_einsum", lower_einsum}; }

}  // namespace tract
