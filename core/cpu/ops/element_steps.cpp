#include "core/cpu/ops/element_steps.h"

#include <limits>

#include "core/kernels/library_loops.h"
#include "core/kernels/typed_loops.h"
#include "core/ops/array/select.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/unary.h"

namespace tract::ops {
namespace {

using Fn = kernels::ElementFn;
using kernels::ElementProgram;
using kernels::LibraryFn;
using kernels::TypedFn;
using Value = std::optional<int>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

bool computes_as_f32(Type type) { return type == Type::F32 || type == Type::F16 || type == Type::BF16; }

constexpr std::pair<UnaryFn, Fn> kUnaryLoops[] = {
    {UnaryFn::Abs, Fn::Abs},
    {UnaryFn::Neg, Fn::Neg},
    {UnaryFn::Sign, Fn::Sign},
    {UnaryFn::Square, Fn::Square},
    {UnaryFn::Reciprocal, Fn::Reciprocal},
    {UnaryFn::Sqrt, Fn::Sqrt},
    {UnaryFn::Rsqrt, Fn::Rsqrt},
    {UnaryFn::Exp, Fn::Exp},
    {UnaryFn::Expm1, Fn::Expm1},
    {UnaryFn::Log, Fn::Log},
    {UnaryFn::Log1p, Fn::Log1p},
    {UnaryFn::Ceil, Fn::Ceil},
    {UnaryFn::Floor, Fn::Floor},
    {UnaryFn::Round, Fn::Round},
    {UnaryFn::Sin, Fn::Sin},
    {UnaryFn::Cos, Fn::Cos},
    {UnaryFn::Tanh, Fn::Tanh},
    {UnaryFn::Erf, Fn::Erf},
    {UnaryFn::Erfc, Fn::Erfc},
    {UnaryFn::Relu, Fn::Relu},
    {UnaryFn::Elu, Fn::Elu},
    {UnaryFn::Selu, Fn::Selu},
    {UnaryFn::Sigmoid, Fn::Sigmoid},
    {UnaryFn::Softplus, Fn::Softplus},
    {UnaryFn::Softsign, Fn::Softsign},
    {UnaryFn::Swish, Fn::Swish},
    {UnaryFn::HardSwish, Fn::HardSwish},
    {UnaryFn::Gelu, Fn::Gelu},
    {UnaryFn::GeluTanh, Fn::GeluTanh},
};

constexpr std::pair<BinaryFn, Fn> kBinaryLoops[] = {
    {BinaryFn::Add, Fn::Add},
    {BinaryFn::Sub, Fn::Sub},
    {BinaryFn::Mul, Fn::Mul},
    {BinaryFn::Div, Fn::Div},
    {BinaryFn::FloorMod, Fn::FloorMod},
    {BinaryFn::Pow, Fn::Pow},
    {BinaryFn::Maximum, Fn::Max},
    {BinaryFn::Minimum, Fn::Min},
    {BinaryFn::SquaredDifference, Fn::SquaredDifference},
    {BinaryFn::Prelu, Fn::Prelu},
    {BinaryFn::LogicalAnd, Fn::Min},
    {BinaryFn::LogicalOr, Fn::Max},
    {BinaryFn::Equal, Fn::Equal},
    {BinaryFn::NotEqual, Fn::NotEqual},
    {BinaryFn::Less, Fn::Less},
    {BinaryFn::LessEqual, Fn::LessEqual},
};

constexpr std::pair<BinaryFn, TypedFn> kTypedLoops[] = {
    {BinaryFn::Add, TypedFn::Add},
    {BinaryFn::Sub, TypedFn::Sub},
    {BinaryFn::Mul, TypedFn::Mul},
    {BinaryFn::Div, TypedFn::Div},
    {BinaryFn::FloorDiv, TypedFn::FloorDiv},
    {BinaryFn::FloorMod, TypedFn::FloorMod},
    {BinaryFn::Maximum, TypedFn::Max},
    {BinaryFn::Minimum, TypedFn::Min},
    {BinaryFn::BitwiseAnd, TypedFn::And},
    {BinaryFn::BitwiseOr, TypedFn::Or},
    {BinaryFn::BitwiseXor, TypedFn::Xor},
    {BinaryFn::LogicalAnd, TypedFn::And},
    {BinaryFn::LogicalOr, TypedFn::Or},
    {BinaryFn::Equal, TypedFn::Equal},
    {BinaryFn::NotEqual, TypedFn::NotEqual},
    {BinaryFn::Less, TypedFn::Less},
    {BinaryFn::LessEqual, TypedFn::LessEqual},
};

constexpr std::pair<UnaryFn, LibraryFn> kLibraryLoops[] = {
    {UnaryFn::Tan, LibraryFn::Tan},       {UnaryFn::Asin, LibraryFn::Asin},       {UnaryFn::Acos, LibraryFn::Acos},
    {UnaryFn::Atan, LibraryFn::Atan},     {UnaryFn::Sinh, LibraryFn::Sinh},       {UnaryFn::Cosh, LibraryFn::Cosh},
    {UnaryFn::Asinh, LibraryFn::Asinh},   {UnaryFn::Acosh, LibraryFn::Acosh},     {UnaryFn::Atanh, LibraryFn::Atanh},
    {UnaryFn::Lgamma, LibraryFn::Lgamma}, {UnaryFn::Exp, LibraryFn::Exp},         {UnaryFn::Log, LibraryFn::Log},
    {UnaryFn::Tanh, LibraryFn::Tanh},     {UnaryFn::Sigmoid, LibraryFn::Sigmoid}, {UnaryFn::Sqrt, LibraryFn::Sqrt},
    {UnaryFn::Relu, LibraryFn::Relu},
};

Value unary_steps(ElementProgram& p, const Unary& op, int x) {
  const auto with = [&](Fn fn, int value, float constant) { return p.add(fn, value, p.constant(constant)); };
  switch (op.fn) {
    case UnaryFn::LeakyRelu: return with(Fn::Prelu, x, op.alpha);
    case UnaryFn::Relu6: {
      const int zero = p.constant(0);
      return p.add(Fn::Clamp, x, zero, p.constant(6));
    }
    case UnaryFn::IsFinite: return with(Fn::Less, p.add(Fn::Abs, x), kInfinity);
    case UnaryFn::IsInf: return with(Fn::Equal, p.add(Fn::Abs, x), kInfinity);
    case UnaryFn::IsNan: return p.add(Fn::NotEqual, x, x);
    case UnaryFn::LogicalNot: return with(Fn::Equal, x, 0);
    default: break;
  }
  for (const auto& [fn, loop] : kUnaryLoops) {
    if (fn == op.fn) return p.add(loop, x);
  }
  return std::nullopt;
}

Value binary_steps(ElementProgram& p, BinaryFn fn, const Tensor& right, int a, int b) {
  const auto unless_zero = [&](int test, int value) { return p.add(Fn::Select, test, value, p.constant(0)); };
  const double exponent = fn == BinaryFn::Pow && right.size() == 1 ? right.doubles()[0] : 0;
  if (exponent == 2) return p.add(Fn::Square, a);
  if (exponent == 3) return p.add(Fn::Mul, p.add(Fn::Square, a), a);
  switch (fn) {
    case BinaryFn::Greater: return p.add(Fn::Less, b, a);
    case BinaryFn::GreaterEqual: return p.add(Fn::LessEqual, b, a);
    case BinaryFn::FloorDiv: return p.add(Fn::Floor, p.add(Fn::Div, a, b));
    case BinaryFn::DivNoNan: return unless_zero(b, p.add(Fn::Div, a, b));
    case BinaryFn::MulNoNan: return unless_zero(b, p.add(Fn::Mul, a, b));
    case BinaryFn::Xdivy: return unless_zero(a, p.add(Fn::Div, a, b));
    case BinaryFn::Xlogy: return unless_zero(a, p.add(Fn::Mul, a, p.add(Fn::Log, b)));
    case BinaryFn::Xlog1py: return unless_zero(a, p.add(Fn::Mul, a, p.add(Fn::Log1p, b)));
    default: break;
  }
  for (const auto& [listed, loop] : kBinaryLoops) {
    if (listed == fn) return p.add(loop, a, b);
  }
  return std::nullopt;
}

/// The conversion itself happens where a value is read or written.
Value cast_steps(ElementProgram& p, Type from, Type to, int x) {
  // An f32 cannot carry every i32 on to another integer type.
  if (from == Type::I32 && is_integer(to)) return std::nullopt;
  if (!element_storage(from) || !element_storage(to) || size_of(from) == 8 || size_of(to) == 8) return std::nullopt;
  return to == Type::Bool ? p.add(Fn::NotEqual, x, p.constant(0)) : x;
}

}  // namespace

std::optional<kernels::Storage> element_storage(Type type) {
  switch (type) {
    case Type::F32: return kernels::Storage::F32;
    case Type::F16: return kernels::Storage::F16;
    case Type::BF16: return kernels::Storage::Bf16;
    case Type::Bool: return kernels::Storage::Bool;
    case Type::U8: return kernels::Storage::U8;
    case Type::I32: return kernels::Storage::I32;
    case Type::I64: return kernels::Storage::I64;
    case Type::F64: return kernels::Storage::F64;
    default: return std::nullopt;
  }
}

Value add_element_steps(ElementProgram& program, const Op& op, const Facts& in, std::span<const int> operands) {
  if (in.empty() || !in.back().type) return std::nullopt;
  const Type type = *in.back().type;
  if (const auto* cast = dynamic_cast<const Cast*>(&op)) return cast_steps(program, type, cast->to, operands[0]);
  if (!computes_as_f32(type) && type != Type::Bool) return std::nullopt;
  if (const auto* unary = dynamic_cast<const Unary*>(&op)) return unary_steps(program, *unary, operands[0]);
  if (const auto* binary = dynamic_cast<const Binary*>(&op)) {
    return binary_steps(program, binary->fn, in[1].value, operands[0], operands[1]);
  }
  if (dynamic_cast<const Select*>(&op)) return program.add(Fn::Select, operands[0], operands[1], operands[2]);
  return std::nullopt;
}

TypedLoop typed_loop_for(const Op& op, Type type) {
  const std::optional<kernels::Storage> storage = element_storage(type);
  if (!storage) return {};
  if (dynamic_cast<const Select*>(&op)) return {kernels::typed_select(*storage), {0, 1, 2}};
  if (const auto* cast = dynamic_cast<const Cast*>(&op); cast && element_storage(cast->to)) {
    return {kernels::typed_cast(*storage, *element_storage(cast->to)), {0}};
  }
  if (const auto* unary = dynamic_cast<const Unary*>(&op)) {
    for (const auto& [listed, fn] : kLibraryLoops) {
      if (listed == unary->fn) return {kernels::library_loop(fn, *storage), {0}};
    }
  }
  const auto* binary = dynamic_cast<const Binary*>(&op);
  if (!binary) return {};
  if (binary->fn == BinaryFn::Atan2) return {kernels::library_loop(LibraryFn::Atan2, *storage), {0, 1}};
  if (binary->fn == BinaryFn::Greater) return {kernels::typed_loop(TypedFn::Less, *storage), {1, 0}};
  if (binary->fn == BinaryFn::GreaterEqual) return {kernels::typed_loop(TypedFn::LessEqual, *storage), {1, 0}};
  for (const auto& [listed, fn] : kTypedLoops) {
    if (listed == binary->fn) return {kernels::typed_loop(fn, *storage), {0, 1}};
  }
  return {};
}

Ints operand_strides(const Op& op, size_t slot, Shape operand, const Shape& result) {
  const auto* select = dynamic_cast<const Select*>(&op);
  if (select && select->by_row && slot == 0) operand.resize(result.size(), 1);
  return broadcast_strides(operand, result);
}

}  // namespace tract::ops
