#include <limits>

#include "core/ops/array/reorder.h"
#include "core/ops/text/strings.h"
#include "onnx/ops/families.h"
#include "onnx/ops/formulas.h"

namespace tract::onnx {
namespace {

using enum BinaryFn;
using enum UnaryFn;

// Before opset 7, the second operand lines up with the first from `axis` on.
Term second_operand(const Import& node) {
  const Term b = node.input(1);
  if (node.opset >= 7) return b;
  node.attrs.ignore({"broadcast"});
  if (!node.attrs.has("axis")) return b;
  const Term a = node.input(0);
  return b.append_axes(a.rank() - a.axis(node.attrs.integer("axis")) - b.rank());
}

Registry::Importer unary_importer(UnaryFn fn) {
  return [fn](Import& node) { return Terms{node.input(0).apply(fn)}; };
}

Registry::Importer binary_importer(BinaryFn fn) {
  return [fn](Import& node) { return Terms{node.input(0).apply(fn, second_operand(node))}; };
}

Term folded(const Import& node, BinaryFn fn) {
  Term total = node.input(0);
  for (const Term& next : node.inputs_from(1)) total = total.apply(fn, next);
  return total;
}

Terms import_pow(Import& node) {
  const Term base = node.input(0), exponent = second_operand(node);
  if (is_float(base.type()) || !is_float(exponent.type())) return {base.apply(Pow, exponent.cast(base.type()))};
  return {base.cast(Type::F64).apply(Pow, exponent.cast(Type::F64)).cast(base.type())};
}

// A shift past the width leaves only the sign.
Terms import_bit_shift(Import& node) {
  const Term x = node.input(0), amount = node.input(1);
  const bool is_left = node.attrs.choice("direction", {"LEFT", "RIGHT"}) == 0;
  const auto width = int64_t(8 * size_of(x.type()));
  const Term is_within = amount.apply(Less, width).apply(LogicalAnd, amount.apply(GreaterEqual, 0));
  const Term beyond = is_left || is_unsigned(x.type()) ? x.constant(0) : x.apply(RightShift, width - 1);
  return {is_within.select(x.apply(is_left ? LeftShift : RightShift, amount), beyond)};
}

Terms import_clip(Import& node) {
  Term x = node.input(0);
  for (const auto& [slot, name, fn] : {std::tuple{1, "min", Maximum}, {2, "max", Minimum}}) {
    if (const std::optional<Term> bound = node.optional_input(slot)) x = x.apply(fn, bound->scalar());
    if (node.attrs.has(name)) x = x.apply(fn, node.attrs.real(name));
  }
  return {x};
}

Terms import_is_inf(Import& node) {
  const Term x = node.input(0);
  const bool negative = node.attrs.flag("detect_negative", true), positive = node.attrs.flag("detect_positive", true);
  if (negative && positive) return {x.apply(IsInf)};
  using Limits = std::numeric_limits<double>;
  return {x.apply(Equal, positive ? Limits::infinity() : negative ? -Limits::infinity() : Limits::quiet_NaN())};
}

Term converted(const Import& node, Type to) {
  node.attrs.ignore({"saturate", "round_mode"});  // they are about 8-bit floats
  const Term x = node.input(0);
  if (x.fact().type == to) return x;
  if (x.fact().type == Type::String) {
    const bool is_whole = is_integer(to);
    return x.then(ops::parse_numbers(is_whole ? Type::I64 : Type::F64)).cast(to);
  }
  if (to != Type::String) return x.cast(to);
  if (is_float(x.type())) return x.then(ops::format_numbers({.conversion = 'g', .precision = 8}));
  return x.cast(Type::I64).then(ops::format_numbers({}));
}

Type target_type(const Import& node) {
  const std::optional<Type> to = node.attrs.type("to");
  if (!to) fail("it lacks the attribute 'to'");
  return *to;
}

Terms import_bit_cast(Import& node) {
  const Term x = node.input(0);
  const Type to = target_type(node);
  if (size_of(to) != size_of(x.type())) fail("{} and {} differ in width", name_of(x.type()), name_of(to));
  if (to == Type::Bool || x.type() == Type::Bool) return {x.cast(to)};
  return {x.then(ops::bitcast(to))};
}

Terms import_dropout(Import& node) {
  node.attrs.ignore({"ratio", "seed", "is_test"});
  const Term x = node.input(0);
  const std::optional<Term> ratio = node.optional_input(1), trains = node.optional_input(2);
  if (trains && trains->integer() != 0 && (!ratio || ratio->value().doubles() != std::vector{0.}))
    fail("its input 'training_mode' is true; export the model for inference");
  if (!node.wants(1)) return {x};
  return {x, filled(x.shape(), node.constant(node.opset < 10 ? x.type() : Type::Bool, 1))};
}

}  // namespace

void register_elementwise(Registry& r) {
  constexpr std::pair<std::string_view, UnaryFn> kUnary[] = {
      {"Abs", Abs},          {"Acos", Acos},      {"Acosh", Acosh}, {"Asin", Asin},   {"Asinh", Asinh},
      {"Atan", Atan},        {"Atanh", Atanh},    {"Ceil", Ceil},   {"Cos", Cos},     {"Cosh", Cosh},
      {"Erf", Erf},          {"Exp", Exp},        {"Expm1", Expm1}, {"Floor", Floor}, {"Log", Log},
      {"Log1p", Log1p},      {"Not", LogicalNot}, {"Neg", Neg},     {"Round", Round}, {"Sign", Sign},
      {"Sin", Sin},          {"Sinh", Sinh},      {"Sqrt", Sqrt},   {"Tan", Tan},     {"Reciprocal", Reciprocal},
      {"BitwiseNot", Invert}};
  for (const auto& [op, fn] : kUnary) r.add(op, unary_importer(fn));
  constexpr std::pair<std::string_view, BinaryFn> kBinary[] = {{"Add", Add},
                                                               {"Sub", Sub},
                                                               {"Mul", Mul},
                                                               {"Div", Div},
                                                               {"And", LogicalAnd},
                                                               {"Or", LogicalOr},
                                                               {"Xor", NotEqual},
                                                               {"BitwiseAnd", BitwiseAnd},
                                                               {"BitwiseOr", BitwiseOr},
                                                               {"BitwiseXor", BitwiseXor},
                                                               {"StringConcat", Add},
                                                               {"Equal", Equal},
                                                               {"Less", Less},
                                                               {"LessOrEqual", LessEqual},
                                                               {"Greater", Greater},
                                                               {"GreaterOrEqual", GreaterEqual}};
  for (const auto& [op, fn] : kBinary) {
    Registry::Entry& entry = r.add(op, binary_importer(fn));
    if (ops::is_comparison(fn)) entry.changes_type();
  }
  for (const auto& [op, fn] : {std::pair{"Max", Maximum}, {"Min", Minimum}, {"Sum", Add}})
    r.add(op, [fn = fn](Import& node) { return Terms{folded(node, fn)}; });
  r.add("Mean", [](Import& node) { return Terms{folded(node, Add) / node.input_count()}; });
  r.add("Mod", [](Import& node) {
    return Terms{node.input(0).apply(node.attrs.flag("fmod") ? TruncateMod : FloorMod, node.input(1))};
  });
  r.add("Pow", import_pow);
  r.add("BitShift", import_bit_shift);
  r.add("Clip", import_clip);
  r.add("IsNaN", unary_importer(IsNan)).changes_type();
  r.add("IsInf", import_is_inf).changes_type();
  r.add("Where", [](Import& node) { return Terms{node.input(0).select(node.input(1), node.input(2))}; }).changes_type();
  r.add("Cast", [](Import& node) { return Terms{converted(node, target_type(node))}; }).changes_type();
  r.add("CastLike", [](Import& node) { return Terms{converted(node, node.input(1).type())}; }).changes_type();
  r.add("BitCast", import_bit_cast).changes_type();
  r.add("Identity", [](Import& node) { return Terms{node.input(0)}; });
  r.add("Dropout", import_dropout).limited_to("inference only");
}

}  // namespace tract::onnx
