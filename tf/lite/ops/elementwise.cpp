#include "core/ops/array/reorder.h"
#include "core/ops/array/select.h"
#include "core/ops/build.h"
#include "core/ops/math/complex.h"
#include "tf/graph/arithmetic/quantise.h"
#include "tf/lite/file/tensors.h"
#include "tf/lite/ops/operator.h"
#include "tf/lite/ops/registry.h"

namespace tract::lite {
namespace {

using ops::BinaryFn;
using ops::UnaryFn;

Outlets add_unary(Operator& op, UnaryFn fn, float alpha = 0) {
  if (op.is_quantised(0)) return {ops::fixed_point::unary(op, fn, alpha, op.operand(0), op.output_quantisation())};
  return op.add_all(make_op<ops::Unary>(fn, alpha), {op.input(0)});
}

Importer rectifier(fb::Activation activation) {
  return [=](Operator& op) {
    return Outlets{op.is_quantised(0) ? ops::fixed_point::clamp(op, op.operand(0), op.result(activation))
                                      : op.activate(op.input(0), activation)};
  };
}

Outlets import_relu_0_to_1(Operator& op) {
  if (op.is_quantised(0)) return {ops::fixed_point::clamp(op, op.operand(0), {op.output_quantisation(), 0, 1})};
  return {clamp(op, op.input(0), 0, 1, op.output_type())};
}

void register_unary(Registry& r) {
  using enum UnaryFn;
  for (const auto& [name, fn] : std::initializer_list<std::pair<const char*, UnaryFn>>{{"ABS", Abs},
                                                                                       {"CEIL", Ceil},
                                                                                       {"COS", Cos},
                                                                                       {"ELU", Elu},
                                                                                       {"EXP", Exp},
                                                                                       {"FLOOR", Floor},
                                                                                       {"HARD_SWISH", HardSwish},
                                                                                       {"LOG", Log},
                                                                                       {"LOGICAL_NOT", LogicalNot},
                                                                                       {"LOGISTIC", Sigmoid},
                                                                                       {"NEG", Neg},
                                                                                       {"ROUND", Round},
                                                                                       {"RSQRT", Rsqrt},
                                                                                       {"SIGN", Sign},
                                                                                       {"SIN", Sin},
                                                                                       {"SQRT", Sqrt},
                                                                                       {"SQUARE", Square},
                                                                                       {"TANH", Tanh}}) {
    r.add(name, [fn = fn](Operator& op) { return add_unary(op, fn); });
  }
  r.add("GELU",
        [](Operator& op) { return add_unary(op, op.options<fb::GeluOptions>().approximate() ? GeluTanh : Gelu); });
  r.add("LEAKY_RELU",
        [](Operator& op) { return add_unary(op, LeakyRelu, op.options<fb::LeakyReluOptions>().alpha()); });
  r.add("RELU", rectifier(fb::Activation::RELU));
  r.add("RELU6", rectifier(fb::Activation::RELU6));
  r.add("RELU_N1_TO_1", rectifier(fb::Activation::RELU_N1_TO_1));
  r.add("RELU_0_TO_1", import_relu_0_to_1);
  r.add("REAL", as_is(1, ops::complex_part(ops::ComplexPart::Real)));
  r.add("IMAG", as_is(1, ops::complex_part(ops::ComplexPart::Imag)));
  r.add("COMPLEX_ABS", as_is(1, ops::complex_part(ops::ComplexPart::Abs)));
}

Outlets add_binary(Operator& op, BinaryFn fn, fb::Activation activation = fb::Activation::NONE) {
  if (!op.is_quantised(0)) return {op.activate(ops::binary(op, fn, op.input(0), op.input(1)), activation)};
  if (ops::is_comparison(fn)) return {ops::fixed_point::compare(op, fn, op.operand(0), op.operand(1))};
  if (fn == BinaryFn::Prelu)
    return {ops::fixed_point::prelu(op, op.operand(0), op.operand(1), op.output_quantisation())};
  return {ops::fixed_point::binary(op, fn, op.operand(0), op.operand(1), op.result(activation))};
}

template <class Options, BinaryFn fn>
Outlets import_arithmetic(Operator& op) {
  return add_binary(op, fn, op.options<Options>().fused_activation_function());
}

Outlets import_add_n(Operator& op) {
  Outlet sum = op.input(0);
  for (size_t slot = 1; slot < op.input_count(); ++slot)
    sum = op.add(make_op<ops::Binary>(BinaryFn::Add, ops::Operands::SameShape), {sum, op.input(slot)});
  return {sum};
}

void register_binary(Registry& r) {
  using enum BinaryFn;
  r.add("ADD", import_arithmetic<fb::AddOptions, Add>);
  r.add("SUB", import_arithmetic<fb::SubOptions, Sub>);
  r.add("MUL", import_arithmetic<fb::MulOptions, Mul>);
  r.add("DIV", import_arithmetic<fb::DivOptions, Div>);
  r.add("ADD_N", in_floats(import_add_n));
  for (const auto& [name, fn] :
       std::initializer_list<std::pair<const char*, BinaryFn>>{{"ATAN2", Atan2},
                                                               {"BITWISE_XOR", BitwiseXor},
                                                               {"EQUAL", Equal},
                                                               {"FLOOR_DIV", FloorDiv},
                                                               {"FLOOR_MOD", FloorMod},
                                                               {"GREATER", Greater},
                                                               {"GREATER_EQUAL", GreaterEqual},
                                                               {"LESS", Less},
                                                               {"LESS_EQUAL", LessEqual},
                                                               {"LOGICAL_AND", LogicalAnd},
                                                               {"LOGICAL_OR", LogicalOr},
                                                               {"NOT_EQUAL", NotEqual},
                                                               {"POW", Pow},
                                                               {"PRELU", Prelu},
                                                               {"RIGHT_SHIFT", RightShift},
                                                               {"SQUARED_DIFFERENCE", SquaredDifference},
                                                               {"STABLEHLO_ADD", Add},
                                                               {"STABLEHLO_MULTIPLY", Mul},
                                                               {"STABLEHLO_SHIFT_LEFT", LeftShift}}) {
    r.add(name, [fn = fn](Operator& op) { return add_binary(op, fn); });
  }
  // These pick among the stored integers, whatever their scales.
  for (const char* name : {"MAXIMUM", "STABLEHLO_MAXIMUM"}) r.add(name, as_is(2, make_op<ops::Binary>(Maximum)));
  for (const char* name : {"MINIMUM", "STABLEHLO_MINIMUM"}) r.add(name, as_is(2, make_op<ops::Binary>(Minimum)));
  r.add("SELECT_V2", as_is(3, make_op<ops::Select>()));
  r.add("SELECT", [](Operator& op) {
    return op.add_all(make_op<ops::Select>(op.stored_rank(0) == 1 && op.stored_rank(1) > 1), op.inputs(3));
  });
}

Outlets import_quantize(Operator& op) {
  if (is_float(op.input_type(0)))
    return {ops::quantize(op, op.input(0), op.output_quantisation(), ops::Ties::AwayFromZero)};
  return {ops::fixed_point::requantise(op, op.operand(0), op.output_quantisation())};
}

Outlets import_dequantize(Operator& op) {
  if (is_float(op.input_type(0))) return {ops::cast(op, op.input(0), op.output_type())};
  if (!quantisation_of(op.input_tensor(0))) return {op.real_weights(0)};
  return {ops::dequantize(op, op.input(0), op.operand(0).quantisation)};
}

Outlets import_fake_quant(Operator& op) {
  const auto& options = op.options<fb::FakeQuantOptions>();
  return op.add_all(
      ops::fake_quantise(options.num_bits(), options.narrow_range(), false, {{options.min(), options.max()}}),
      {op.input(0)});
}

}  // namespace

void register_elementwise(Registry& r) {
  register_unary(r);
  register_binary(r);
  r.add("CAST", [](Operator& op) { return Outlets{ops::cast(op, op.input(0), op.output_type())}; });
  r.add("BITCAST", [](Operator& op) { return op.add_all(ops::bitcast(op.output_type()), {op.input(0)}); });
  r.add("QUANTIZE", import_quantize);
  r.add("DEQUANTIZE", import_dequantize);
  r.add("FAKE_QUANT", import_fake_quant);
  // Sparse constants are made dense as they are read.
  r.add("DENSIFY", [](Operator& op) { return op.inputs(1); });
}

}  // namespace tract::lite
