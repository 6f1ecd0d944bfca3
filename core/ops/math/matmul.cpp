#include "core/ops/math/matmul.h"

#include <numeric>

#include "core/graph/axis_map.h"
#include "core/ops/copy.h"
#include "core/ops/wide_type.h"

namespace tract::ops {
namespace {

// Untransposed, with one matrix for each of the result's.
Tensor operand(Tensor x, bool is_transposed, const Tensor& result) {
  Ints order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  if (is_transposed) std::swap(order[x.rank() - 2], order[x.rank() - 1]);
  x = transposed(x, order);
  Shape shape = result.shape();
  std::copy(x.shape().end() - 2, x.shape().end(), shape.end() - 2);
  return x.rank() == 2 ? x : broadcast_to(x, shape);
}

}  // namespace

Attributes MatMul::attributes() const {
  Attributes attributes = {{"matrices_only", AttributeValue(matrices_only).hidden()}};
  if (transpose_a) attributes.emplace_back("transpose_a", true);
  if (transpose_b) attributes.emplace_back("transpose_b", true);
  return attributes;
}

void MatMul::rules(Solver& s, Ports in, Ports out) const {
  s.equals(in[1].type, in[0].type);
  s.equals(out[0].type, in[0].type);
  s.require(in[0].type, is_number, "numbers");
  for (const Port& matrix : {in[0], in[1]}) {
    if (matrices_only) s.equals(matrix.rank, 2);
    s.require_rank(matrix, 2);
  }
  s.broadcasts(out[0].shape, {in[0].shape, in[1].shape}, 2);
  s.equals(in[0].shape[transpose_a ? -2 : -1], in[1].shape[transpose_b ? -1 : -2], transpose_a ? "rows" : "columns");
  s.equals(out[0].shape[-2], in[0].shape[transpose_a ? -1 : -2]);
  s.equals(out[0].shape[-1], in[1].shape[transpose_b ? -2 : -1]);
}

AxisMap MatMul::axis_map(size_t input, const Facts& in, const Facts& out) const {
  AxisMap map = broadcast_axes(in[input], out[0]);
  // The rows of `a` and the columns of `b` go through, and the depth is summed over.
  map.end()[input == 0 ? -1 : -2] = kMixed;
  if (input == 0 ? transpose_a : transpose_b) std::swap(map.end()[-1], map.end()[-2]);
  return map;
}

void MatMul::eval(const Tensors& in, Tensors& out) const {
  if (out[0].size() == 0) return;
  const Tensor left = operand(in[0], transpose_a, out[0]), right = operand(in[1], transpose_b, out[0]);
  const int64_t rows = left.dim(-2), depth = left.dim(-1), columns = right.dim(-1);
  visit_sum_type(out[0].type(), [&]<class T>(T) {
    const Widened<T> a(left), b(right);
    Accumulator<T> c(out[0]);
    for (int64_t row = 0; row < out[0].size() / columns; ++row) {
      const int64_t a_row = left.rank() == 2 ? row % rows : row, b_matrix = right.rank() == 2 ? 0 : row / rows;
      for (int64_t k = 0; k < depth; ++k) {
        const T factor = a[a_row * depth + k];
        for (int64_t j = 0; j < columns; ++j) c[row * columns + j] += factor * b[(b_matrix * depth + k) * columns + j];
      }
    }
    c.store();
  });
}

Dim MatMul::multiply_adds(const Facts& in, const Facts& out) const {
  return out[0].size() * in[1].dim(transpose_b ? -1 : -2);
}

}  // namespace tract::ops
