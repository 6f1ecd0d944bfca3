#include "core/cpu/lowering/lowering.h"
#include "core/graph/infer.h"
#include "core/ops/array/layout.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/ops/quant/integer_binary.h"
#include "core/ops/quant/lookup.h"
#include "core/passes/declutter/value.h"

namespace tract {
namespace {

using declutter::Value;

bool holds_bytes(Value value) { return value.fact().type == Type::I8 || value.fact().type == Type::U8; }

// Evaluates a chain on every value of its source.
class Tabulator {
 public:
  /// No value if `y` is not such a chain.
  Tensor table_of(Value y) {
    const Node& node = y.node();
    if (++steps > kMaxSteps || !node.op->is_elementwise() || node.op->purity() != Purity::Pure || !node.op->has_eval())
      return {};
    Tensors inputs;
    for (size_t slot = 0; slot < node.inputs.size(); ++slot) {
      if (!inputs.emplace_back(operand(y[slot]))) return {};
    }
    const bool converts = y.as<ops::Quantize>() || y.as<ops::Dequantize>();
    is_quantised = is_quantised || converts || y.as<ops::Lookup>() || y.as<ops::IntegerBinary>();
    if (!converts)
      functions +=
          (functions.empty() ? "" : ", ") + (y.as<ops::Lookup>() ? y.as<ops::Lookup>()->function : node.op->name());
    return evaluate(*node.op, inputs)[0];
  }

  std::optional<Value> source;
  std::string functions;
  size_t steps = 0;
  /// Plain integer arithmetic has faster loops of its own.
  bool is_quantised = false;

 private:
  static constexpr size_t kMaxSteps = 16;

  Tensor operand(Value x) {
    if (const Tensor& value = x.fact().value) return value.size() == 1 ? value.reshaped({}) : Tensor();
    if (!holds_bytes(x) || (x.as<ops::Lookup>() && x.has_one_use() && holds_bytes(x[0]))) return table_of(x);
    if (source && *source != x) return {};
    source = x;
    return ops::all_values(*x.fact().type);
  }
};

// A byte has few values, so any chain of element-wise ops from one tensor of bytes to another is a table.
std::optional<Patch> tabulate(Match& match) {
  if (!match.node.op->is_elementwise() || !holds_bytes(Value(match))) return std::nullopt;
  const Value y(match);
  Tabulator tabulator;
  Tensor table;
  try {
    table = tabulator.table_of(y);
  } catch (const Error&) {
    return match.decline("some values of its input are an error");
  }
  const std::optional<Value> x = tabulator.source;
  if (!table || !x || !tabulator.is_quantised || (y.as<ops::Lookup>() && tabulator.steps == 1)) return std::nullopt;
  if (!declutter::have_same_shape(x->fact(), y.fact())) return match.decline("a constant adds axes");
  Patch patch(match.graph);
  const std::string functions = tabulator.functions.empty() ? "Requantise" : tabulator.functions;
  return match.replace(patch, ops::lookup(patch, functions, *x, *x->fact().type, table));
}

// The bytes that `wide` was cast from, or that hold its constant value.
std::optional<Outlet> narrowed(Patch& patch, Value wide) {
  if (const Tensor& value = wide.fact().value) {
    const Tensor bytes = value.cast(Type::I8);
    return bytes.cast(value.type()) == value ? std::optional(patch.constant(bytes)) : std::nullopt;
  }
  const Value cast = wide.is_reshaped() || wide.as<ops::Transpose>() ? wide[0] : wide;
  if (!cast.as<ops::Cast>() || !holds_bytes(cast[0])) return std::nullopt;
  if (cast == wide) return cast[0];
  Outlets inputs = wide.node().inputs;
  inputs[0] = cast[0];
  return patch.add(wide.node().op, inputs);
}

// matmul(i32(a), i32(b)), as Keras writes an int8 layer
std::optional<Patch> multiply_bytes(Match& match) {
  const Value y(match);
  if ((!y.as<ops::MatMul>() && !y.as<ops::Conv>()) || y.fact().type != Type::I32) return std::nullopt;
  if (y.as<ops::MatMul>() && y.as<ops::MatMul>()->transpose_a) return std::nullopt;
  Patch patch(match.graph);
  const std::optional<Outlet> x = narrowed(patch, y[0]), weights = x ? narrowed(patch, y[1]) : std::nullopt;
  if (!weights) return match.decline("its operands are not widened bytes");
  const auto zero = [&](Outlet operand) { return patch.constant(*patch.fact(operand).type, 0); };
  const Outlet x_zero = zero(*x), weights_zero = zero(*weights);
  return match.replace(patch, ops::integer_product(patch, match.node.op, *x, x_zero, *weights, weights_zero));
}

}  // namespace

Pass byte_lowering() { return {"lower-bytes", {{"tabulate", tabulate}, {"multiply-bytes", multiply_bytes}}}; }

}  // namespace tract
