#include <algorithm>
#include <cctype>

#include "core/base/parse.h"
#include "core/ops/math/einsum.h"
#include "core/ops/math/matmul.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

Terms import_gemm(Import& node) {
  node.attrs.ignore({"broadcast"});
  const float alpha = node.attrs.real("alpha", 1), beta = node.attrs.real("beta", 1);
  const auto times = [](const Term& x, float factor) {
    if (factor == 1) return x;
    return is_float(x.type()) ? x * factor : (x.cast(Type::F64) * factor).cast(x.type());
  };
  // From opset 29, the first operand may have any rank.
  const Term a = node.input(0);
  const bool is_vector = node.opset >= 29 && a.rank() == 1, is_matrix = node.opset < 29 || a.rank() == 2;
  const OpPtr op = make_op<ops::MatMul>(node.attrs.flag("transA") && !is_vector, node.attrs.flag("transB"), is_matrix);
  const Term product = (is_vector ? a.unsqueeze(0) : a).then(op, {node.input(1)});
  const Term y = times(is_vector ? product.squeeze(0) : product, alpha);
  const std::optional<Term> bias = node.optional_input(2);
  return {bias && beta != 0 ? y + times(*bias, beta) : y};
}

Terms import_fused_matmul(Import& node) {
  node.attrs.require("transBatchA", 0);
  node.attrs.require("transBatchB", 0);
  const auto operand = [&](size_t slot, std::string_view flag) {
    const Term x = node.input(slot);
    return node.attrs.flag(flag) && x.rank() > 1 ? x.move_axis(-1, -2) : x;
  };
  const Term a = operand(0, "transA"), y = matrix_product(a, operand(1, "transB"));
  const float alpha = node.attrs.real("alpha", 1);
  return {alpha == 1 ? y : y * alpha};
}

// The labels of `terms` that `keeps` accepts, sorted, behind an ellipsis if there is one.
std::string labels_of(std::string terms, FunctionRef<bool(char)> keeps) {
  const bool has_ellipsis = terms.find('.') != std::string::npos;
  std::erase_if(terms, [&](char label) { return !std::isalpha(uint8_t(label)) || !keeps(label); });
  std::ranges::sort(terms);
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  return has_ellipsis ? "..." + terms : terms;
}

// The core op takes two operands at a time.
Terms import_einsum(Import& node) {
  std::string equation = node.attrs.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string left = equation.substr(0, arrow);
  const std::string result = arrow != std::string::npos
                                 ? equation.substr(arrow + 2)
                                 : labels_of(left, [&](char label) { return std::ranges::count(left, label) == 1; });
  const std::vector<std::string> terms = split(left, ',');
  if (terms.size() != node.input_count()) fail("its equation '{}' does not fit its inputs", equation);
  Term total = node.input(0);
  if (terms.size() == 1) return {total.then(make_op<ops::Einsum>(left + "->" + result))};
  std::string labels = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string later = result;
    for (size_t j = i + 1; j < terms.size(); ++j) later += terms[j];
    const std::string pair = labels + "," + terms[i];
    labels = i + 1 == terms.size()
                 ? result
                 : labels_of(pair, [&](char label) { return later.find(label) != std::string::npos; });
    total = total.then(make_op<ops::Einsum>(fmt::format("{}->{}", pair, labels)), {node.input(i)});
  }
  return {total};
}

Terms import_grouped_matmul(Import& node) {
  const Term groups = node.input(2), rows = node.input(0).unsqueeze(1).unsqueeze(1);
  const Term y = rows.matmul(node.input(1).gather(groups), node.attrs.flag("transB")).squeeze(2);
  const std::optional<Term> bias = node.optional_input(3);
  return {bias ? y + bias->gather(groups) : y};
}

}  // namespace

Term matrix_product(const Term& a, const Term& b, FunctionRef<Term(const Term&, const Term&)> multiply) {
  const bool is_row = a.rank() == 1, is_column = b.rank() == 1;
  const Term left = is_row ? a.unsqueeze(0) : a, right = is_column ? b.unsqueeze(1) : b;
  Term y = multiply(left, right);
  if (is_row) y = y.squeeze(-2);
  return is_column ? y.squeeze(-1) : y;
}

Term matrix_product(const Term& a, const Term& b) {
  return matrix_product(a, b, [](const Term& left, const Term& right) { return left.matmul(right); });
}

void register_products(Registry& r) {
  r.add("MatMul", [](Import& node) { return Terms{matrix_product(node.input(0), node.input(1))}; });
  r.add("Gemm", import_gemm);
  r.add("Einsum", import_einsum);
  r.add("GroupedMatMul", import_grouped_matmul);
  r.add(kMicrosoftDomain, "FusedMatMul", import_fused_matmul).limited_to("no `transBatchA` or `transBatchB`");
}

}  // namespace tract::onnx
