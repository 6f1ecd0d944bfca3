#include "core/ops/nn/normalise.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

Term scaled(const Term& x, float factor) { return factor == 1 ? x : x * factor; }

Term elu(const Term& x, float alpha) {
  return alpha == 1 ? x.apply(Elu) : x.apply(Less, 0).select(x.apply(Expm1) * alpha, x);
}

Term swish(const Term& x, float alpha) { return alpha == 1 ? x.apply(Swish) : x * (x * alpha).apply(Sigmoid); }

Term gelu(const Import& node, const Term& x) {
  return x.apply(node.attrs.choice("approximate", {"none", "tanh"}) == 0 ? Gelu : GeluTanh);
}

Term with_bias(const Import& node) {
  const std::optional<Term> bias = node.optional_input(1);
  return bias ? node.input(0) + *bias : node.input(0);
}

// `parameters` says how many of alpha and beta the op has.
Registry::Importer activation_importer(std::string_view name, int parameters) {
  return [=](Import& node) {
    const auto parameter = [&](int position, std::string_view attribute) {
      return position < parameters && node.attrs.has(attribute) ? std::optional(node.attrs.real(attribute))
                                                                : std::nullopt;
    };
    return Terms{activation(name, node.input(0), parameter(0, "alpha"), parameter(1, "beta"))};
  };
}

Terms import_selu(Import& node) {
  constexpr float kAlpha = 1.67326319217681884765625F, kGamma = 1.05070102214813232421875F;
  const float alpha = node.attrs.real("alpha", kAlpha), gamma = node.attrs.real("gamma", kGamma);
  return {alpha == kAlpha && gamma == kGamma ? node.input(0).apply(Selu) : elu(node.input(0), alpha) * gamma};
}

Terms import_prelu(Import& node) {
  const Term x = node.input(0);
  Term slope = node.input(1);
  if (node.opset < 7 && slope.rank() == 1) slope = slope.append_axes(x.rank() - 2);  // one for each channel
  return {is_float(x.type()) ? x.apply(Prelu, slope) : x.apply(Less, 0).select(x * slope, x)};
}

Terms import_shrink(Import& node) {
  const Term given = node.input(0), x = is_float(given.type()) ? given : given.cast(Type::F64);
  const float bias = node.attrs.real("bias", 0), limit = node.attrs.real("lambd", 0.5F);
  return {x.apply(Less, -limit).select(x + bias, x.apply(Greater, limit).select(x - bias, 0)).cast(given.type())};
}

// Before opset 13, a row is all the axes from `axis` on.
Term along_rows(const Import& node, const Term& x, int64_t opset, FunctionRef<Term(const Term&)> apply) {
  const int64_t axis = node.attrs.integer("axis", opset < 13 ? 1 : -1);
  if (axis == -1 || x.axis(axis) == x.rank() - 1) return apply(x);
  if (opset < 13) return apply(flattened(x, x.axis(axis))).reshape_to(x.shape());
  return apply(x.move_axis(axis, -1)).move_axis(-1, axis);
}

Terms import_hardmax(Import& node) {
  return {along_rows(node, node.input(0), node.opset, [](const Term& rows) {
    return arg_max(rows, -1).unsqueeze(-1).apply(Equal, count_up_to(rows.size(-1))).cast(rows.type());
  })};
}

}  // namespace

Term activation(std::string_view name, const Term& x, std::optional<float> alpha, std::optional<float> beta) {
  constexpr std::pair<std::string_view, UnaryFn> kPlain[] = {{"Relu", Relu},         {"Tanh", Tanh},
                                                             {"Sigmoid", Sigmoid},   {"Softsign", Softsign},
                                                             {"Softplus", Softplus}, {"HardSwish", HardSwish}};
  for (const auto& [plain, fn] : kPlain) {
    if (name == plain) return x.apply(fn);
  }
  if (name == "LeakyRelu") return x.then(make_op<ops::Unary>(LeakyRelu, alpha.value_or(0.01F)));
  if (name == "Elu") return elu(x, alpha.value_or(1));
  if (name == "Celu") return scaled((x / alpha.value_or(1)).apply(Elu), alpha.value_or(1));
  if (name == "Swish") return swish(x, alpha.value_or(1));
  if (name == "Mish") return x * x.apply(Softplus).apply(Tanh);
  if (name == "ThresholdedRelu") return x.apply(Greater, alpha.value_or(1)).select(x, 0);
  if (name == "HardSigmoid") return (x * alpha.value_or(0.2F) + beta.value_or(0.5F)).clamp(0, 1);
  if (name == "Affine") return x * alpha.value_or(1) + beta.value_or(0);
  if (name == "ScaledTanh") return (x * beta.value_or(1)).apply(Tanh) * alpha.value_or(1);
  fail("tract does not support the activation '{}'", name);
}

Term softmax(const Import& node, const Term& x, int64_t opset, bool is_logarithm) {
  return along_rows(node, x, opset, [&](const Term& rows) { return rows.then(make_op<ops::Softmax>(is_logarithm)); });
}

void register_activations(Registry& r) {
  for (const char* op : {"Relu", "Tanh", "Sigmoid", "Softsign", "Softplus", "HardSwish", "Mish"})
    r.add(op, activation_importer(op, 0));
  for (const char* op : {"LeakyRelu", "Elu", "Celu", "Swish", "ThresholdedRelu"}) r.add(op, activation_importer(op, 1));
  for (const char* op : {"HardSigmoid", "Affine", "ScaledTanh"}) r.add(op, activation_importer(op, 2));
  r.add("Selu", import_selu);
  r.add("PRelu", import_prelu);
  r.add("Shrink", import_shrink);
  r.add("Gelu", [](Import& node) { return Terms{gelu(node, node.input(0))}; });
  r.add("GeGLU", [](Import& node) { return Terms{gelu(node, node.input(0)) * node.input(1)}; });
  r.add("SwiGLU",
        [](Import& node) { return Terms{swish(node.input(0), node.attrs.real("alpha", 1)) * node.input(1)}; });
  r.add("Softmax", [](Import& node) { return Terms{softmax(node, node.input(0), node.opset)}; });
  r.add("LogSoftmax", [](Import& node) { return Terms{softmax(node, node.input(0), node.opset, true)}; });
  r.add("Hardmax", import_hardmax);

  for (const auto& [op, fn] : {std::pair{"Gelu", Gelu}, {"BiasGelu", Gelu}, {"FastGelu", GeluTanh}})
    r.add(kMicrosoftDomain, op, [fn = fn](Import& node) { return Terms{with_bias(node).apply(fn)}; });
  r.add(kMicrosoftDomain, "QuickGelu",
        [](Import& node) { return Terms{swish(node.input(0), node.attrs.real("alpha", 1.702F))}; });
}

}  // namespace tract::onnx
