#include "app/compare/cancellation.h"

#include <cfloat>
#include <cmath>

#include "core/control/nest.h"
#include "core/graph/infer.h"
#include "core/ops/conv.h"
#include "core/ops/matmul.h"
#include "core/ops/unary.h"

namespace tract::app {

bool is_within_rounding(const Graph& graph, Outlet result, const std::function<Tensor(Outlet)>& value_of,
                        const Tensor& got, const Tensor& want, const Closeness& closeness) {
  // Of the sum of the terms' magnitudes. The worst case grows with their number, and is far larger.
  constexpr double kRounding = 4 * FLT_EPSILON;
  const Node& node = graph.node(result);
  if (!node.as<ops::Conv>() && !node.as<ops::MatMul>()) return false;
  if (got.type() != Type::F32 || !closeness.mismatch.empty() || !std::isfinite(closeness.max_absolute_error))
    return false;
  Tensors magnitudes;
  for (const Outlet input : node.inputs) {
    const Tensor& constant = graph.fact(ops::skip_identities(graph, input)).value;
    const Tensor operand = constant ? constant : value_of(input);
    if (!operand || operand.type() != Type::F32) return false;
    magnitudes.push_back(evaluate(ops::Unary(ops::UnaryFn::Abs), {operand})[0]);
  }
  const std::vector<double> terms = evaluate(*node.op, magnitudes)[0].doubles(), a = got.doubles(), b = want.doubles();
  if (terms.size() != b.size()) return false;
  for (size_t i = 0; i < b.size(); ++i) {
    const double slack = std::isfinite(terms[i]) ? kRounding * terms[i] : 0;
    if (std::abs(a[i] - b[i]) > closeness.atol + closeness.rtol * std::abs(b[i]) + slack) return false;
  }
  return true;
}

}  // namespace tract::app
