// A QLinear op is its float op between the two conversions. Lowering turns the three into integer arithmetic.
#include "core/ops/math/matmul.h"
#include "core/ops/quant/quantize.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"
#include "onnx/ops/windows.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;

/// A scale and a zero point, in shapes that broadcast to their tensor.
struct Grid {
  Term quantise(const Term& x) const { return x.then(make_op<ops::Quantize>(), {scale, zero_point}); }
  Term dequantise(const Term& x) const { return x.then(make_op<ops::Dequantize>(), {scale, zero_point}); }

  Term scale, zero_point;
};

bool is_single(const Term& parameter) {
  return parameter.rank() == 0 || (parameter.rank() == 1 && parameter.dim(0) == 1);
}

Term zero_point_at(const Import& node, size_t slot, Type type) {
  const std::optional<Term> given = node.optional_input(slot);
  if (!given) return node.constant(type, 0);
  return is_single(*given) ? given->scalar() : *given;
}

// The scale is that input, and the zero point the next. `type` is for a zero point that is left out.
Grid grid_at(const Import& node, size_t slot, Type type) {
  const Term scale = node.input(slot).cast(Type::F32);
  return {is_single(scale) ? scale.scalar() : scale, zero_point_at(node, slot + 1, type)};
}

// That input, with the two after it as its grid.
Term dequantised(const Import& node, size_t slot) {
  return grid_at(node, slot + 1, node.input(slot).type()).dequantise(node.input(slot));
}

// For the whole tensor, for each position along an axis, or for each block of positions.
Grid linear_grid(const Import& node, Type type) {
  const Term x = node.input(0);
  const int64_t axis = node.attrs.integer("axis", 1), block = node.attrs.integer("block_size", 0);
  const auto spread = [&](const Term& values) {
    if (values.rank() == 0) return values;
    if (block > 0) return values.gather(count_up_to(x.size(axis)) / block, axis);
    return values.append_axes(x.rank() - 1 - x.axis(axis));
  };
  const Grid grid = grid_at(node, 1, type);
  return {spread(grid.scale), spread(grid.zero_point)};
}

Terms import_quantize(Import& node) {
  node.attrs.ignore({"saturate"});  // it is about 8-bit floats
  if (node.attrs.type("precision").value_or(Type::F32) != Type::F32) node.attrs.require("precision", 0);
  return {
      linear_grid(node, node.attrs.type("output_dtype").value_or(Type::U8)).quantise(node.input(0).cast(Type::F32))};
}

Terms import_dequantize(Import& node) {
  const Term x = node.input(0);
  return {
      linear_grid(node, x.type()).dequantise(x).cast(node.attrs.type("output_dtype").value_or(node.input(1).type()))};
}

Grid dynamic_grid(const Term& x) {
  const Ints axes = axes_between(0, x.rank());
  const Term low = x.reduce(ReduceFn::Min, axes, false).apply(Minimum, 0);
  const Term range = x.reduce(ReduceFn::Max, axes, false).apply(Maximum, 0) - low;
  const Term scale = range.apply(Equal, 0).select(1, range / 255);
  return {scale, (-low / scale).clamp(0, 255).apply(UnaryFn::Round).cast(Type::U8)};
}

Terms import_dynamic_quantize(Import& node) {
  const Grid grid = dynamic_grid(node.input(0));
  return {grid.quantise(node.input(0)), grid.scale, grid.zero_point};
}

// A vector for the left operand has a value for each row.
Term by_row(const Term& values) { return values.rank() == 1 ? values.unsqueeze(1) : values; }

Term integer_matmul(const Term& a, const Term& a_zero_point, const Term& b, const Term& b_zero_point) {
  return matrix_product(a, b, [&](const Term& left, const Term& right) {
    Builder& builder = a.builder();
    return Term(builder,
                ops::integer_product(builder, make_op<ops::MatMul>(), left, by_row(a_zero_point), right, b_zero_point));
  });
}

Terms import_matmul_integer(Import& node) {
  const Term a = node.input(0), b = node.input(1);
  return {integer_matmul(a, zero_point_at(node, 2, a.type()), b, zero_point_at(node, 3, b.type()))};
}

Term scaled_sums(const Term& sums, const Term& scale, const std::optional<Term>& bias) {
  const Term y = sums.cast(Type::F32) * scale;
  return bias ? y + *bias : y;
}

Terms import_dynamic_quantize_matmul(Import& node) {
  const Grid own = dynamic_grid(node.input(0)), weights = grid_at(node, 2, node.input(1).type());
  const Term sums = integer_matmul(own.quantise(node.input(0)), own.zero_point, node.input(1), weights.zero_point);
  return {scaled_sums(sums, own.scale * weights.scale, node.optional_input(4))};
}

Terms import_matmul_integer_to_float(Import& node) {
  const Term a = node.input(0), b = node.input(1);
  const Term sums = integer_matmul(a, zero_point_at(node, 4, a.type()), b, zero_point_at(node, 5, b.type()));
  return {scaled_sums(sums, node.input(2) * node.input(3), node.optional_input(6))};
}

Terms import_conv_integer(Import& node) {
  const Convolution conv(node, node.input(0), node.input(1));
  const Term x_zero_point = zero_point_at(node, 2, node.input(0).type());
  const Term filter_zero_point = conv.for_filter(zero_point_at(node, 3, node.input(1).type()));
  const Outlet sums = ops::integer_product(node.builder, conv.op, conv.x, x_zero_point, conv.filter, filter_zero_point);
  return {conv.finish({node.builder, sums}, {})};
}

Term dequantised_bias(const Term& bias, const Term& scale) { return Grid{scale, bias.constant(0)}.dequantise(bias); }

Terms import_qlinear_conv(Import& node) {
  const Convolution conv(node, node.input(0), node.input(3));
  const Type type = node.input(0).type();
  const Grid own = grid_at(node, 1, type), weights = grid_at(node, 4, node.input(3).type());
  const Term filter = Grid{conv.for_filter(weights.scale), conv.for_filter(weights.zero_point)}.dequantise(conv.filter);
  std::optional<Term> bias = node.optional_input(8);
  if (bias) bias = dequantised_bias(*bias, own.scale * weights.scale);
  return {grid_at(node, 6, type).quantise(conv.finish(own.dequantise(conv.x).then(conv.op, {filter}), bias))};
}

Terms import_qlinear_matmul(Import& node) {
  const Term a = node.input(0);
  const Grid rows = grid_at(node, 1, a.type());
  const Term left = Grid{by_row(rows.scale), by_row(rows.zero_point)}.dequantise(a);
  return {grid_at(node, 6, a.type()).quantise(matrix_product(left, dequantised(node, 3)))};
}

Terms import_qgemm(Import& node) {
  const Term b = node.input(3);
  const Grid weights = grid_at(node, 4, b.type());
  const Term right = weights.dequantise(node.attrs.flag("transB") ? b.transpose({1, 0}) : b);
  Term y = dequantised(node, 0).then(make_op<ops::MatMul>(node.attrs.flag("transA"), false, true), {right});
  if (const std::optional<Term> bias = node.optional_input(6))
    y = y + dequantised_bias(*bias, node.input(1).scalar() * weights.scale);
  if (const float alpha = node.attrs.real("alpha", 1); alpha != 1) y = y * alpha;
  return {node.optional_input(7) ? grid_at(node, 7, node.input(0).type()).quantise(y) : y};
}

Term qlinear_pool(const Import& node, const Term& x, bool is_global) {
  const bool is_laid_out = node.attrs.flag("channels_last");
  const int rank = std::max(x.rank() - 2, 0);
  const Term image = is_laid_out ? x : channels_last(x, rank);
  const Term y =
      is_global ? image.reduce(ReduceFn::Mean, axes_between(1, rank + 1)) : pooled(node, image, ops::PoolFn::Average);
  return is_laid_out ? y : channels_first(y, rank);
}

Terms import_qlinear_concat(Import& node) {
  Terms parts = {dequantised(node, 2)};
  for (size_t slot = 5; slot < node.input_count(); slot += 3) parts.push_back(dequantised(node, slot));
  return {grid_at(node, 0, node.input(2).type()).quantise(concat(parts, node.attrs.integer("axis")))};
}

Terms import_qlinear_where(Import& node) {
  const Term yes = dequantised(node, 1);
  return {grid_at(node, 7, node.input(1).type()).quantise(node.input(0).select(yes, dequantised(node, 4)))};
}

}  // namespace

void register_quantised(Registry& r) {
  const auto add = [&](std::string_view domain, std::string_view op, Registry::Importer import) -> Registry::Entry& {
    return r.add(domain, op, std::move(import)).changes_type();
  };
  for (const std::string_view domain : {std::string_view(), kMicrosoftDomain}) {
    add(domain, "QuantizeLinear", import_quantize).limited_to("to integers of 8 bits or more");
    add(domain, "DequantizeLinear", import_dequantize).limited_to("from integers of 8 bits or more");
  }
  add("", "DynamicQuantizeLinear", import_dynamic_quantize);
  add("", "MatMulInteger", import_matmul_integer);
  add("", "ConvInteger", import_conv_integer);
  add("", "QLinearConv", import_qlinear_conv);
  add("", "QLinearMatMul", import_qlinear_matmul);
  add(kMicrosoftDomain, "DynamicQuantizeMatMul", import_dynamic_quantize_matmul);
  add(kMicrosoftDomain, "MatMulIntegerToFloat", import_matmul_integer_to_float);
  add(kMicrosoftDomain, "QGemm", import_qgemm);
  add(kMicrosoftDomain, "QLinearConcat", import_qlinear_concat);
  add(kMicrosoftDomain, "QLinearWhere", import_qlinear_where);
  for (const auto& [op, fn] : {std::pair{"QLinearAdd", Add}, {"QLinearMul", Mul}}) {
    add(kMicrosoftDomain, op, [fn = fn](Import& node) {
      const Term a = dequantised(node, 0);
      return Terms{grid_at(node, 6, node.input(0).type()).quantise(a.apply(fn, dequantised(node, 3)))};
    });
  }
  const auto add_unary = [&](std::string_view op, Term (*formula)(const Import&, const Term&)) {
    add(kMicrosoftDomain, op, [formula](Import& node) {
      return Terms{grid_at(node, 3, node.input(0).type()).quantise(formula(node, dequantised(node, 0)))};
    });
  };
  add_unary("QLinearSigmoid", [](const Import& /*node*/, const Term& x) { return x.apply(UnaryFn::Sigmoid); });
  add_unary("QLinearLeakyRelu", [](const Import& node, const Term& x) {
    return activation("LeakyRelu", x, node.attrs.real("alpha", 0.01F), {});
  });
  add_unary("QLinearSoftmax",
            [](const Import& node, const Term& x) { return softmax(node, x, node.attrs.integer("opset")); });
  add_unary("QLinearAveragePool", [](const Import& node, const Term& x) { return qlinear_pool(node, x, false); });
  add_unary("QLinearGlobalAveragePool", [](const Import& node, const Term& x) { return qlinear_pool(node, x, true); });
}

}  // namespace tract::onnx
