#include "core/cpu/ops/element_steps.h"

#include "core/kernels/library_loops.h"
#include "core/kernels/typed_loops.h"
#include "core/ops/array/select.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/unary.h"

namespace tract::ops {
namespace {

using Fn = kernels::ElementFn;
using kernels::ElementProgram;
using Value = std::optional<int>;

bool computes_as_f32(Type type) { return type == Type::F32 || type == Type::F16 || type == Type::BF16; }

Value unary_steps(ElementProgram& p, const Unary& op, int x) {
  return p.add_function(row_of(op.fn), x, op.fn == UnaryFn::LeakyRelu ? p.constant(op.alpha) : 0);
}

Value binary_steps(ElementProgram& p, BinaryFn fn, const Tensor& right, int a, int b) {
  const double exponent = fn == BinaryFn::Pow && right.size() == 1 ? right.doubles()[0] : 0;
  if (exponent == 2) return p.add(Fn::Square, a);
  if (exponent == 3) return p.add(Fn::Mul, p.add(Fn::Square, a), a);
  return p.add_function(row_of(fn), a, b);
}

kernels::ElementLoop unfused_loop(Fn fn, kernels::Storage storage) {
  const kernels::ElementLoop typed = kernels::typed_loop(fn, storage);
  return typed ? typed : kernels::library_loop(fn, storage);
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
  if (const auto* binary = op_as<Binary>(&op); binary && type == Type::C64)
    return {kernels::complex_loop(row_of(binary->fn)), {0, 1}};
  const std::optional<kernels::Storage> storage = element_storage(type);
  if (!storage) return {};
  if (dynamic_cast<const Select*>(&op)) return {kernels::typed_select(*storage), {0, 1, 2}};
  if (const auto* cast = dynamic_cast<const Cast*>(&op); cast && element_storage(cast->to)) {
    return {kernels::typed_cast(*storage, *element_storage(cast->to)), {0}};
  }
  if (const auto* unary = dynamic_cast<const Unary*>(&op)) return {unfused_loop(row_of(unary->fn), *storage), {0}};
  if (const auto* binary = dynamic_cast<const Binary*>(&op))
    return {unfused_loop(row_of(binary->fn), *storage), {0, 1}};
  return {};
}

Walk operand_walk(const Op& op, size_t slot, Walk operand, const Dims& result) {
  const auto* select = op_as<Select>(&op);
  if (select && select->by_row && slot == 0) {
    operand.shape.resize(result.size(), 1);
    operand.strides.resize(result.size(), 0);
  }
  return operand.broadcast_to(result);
}

}  // namespace tract::ops
