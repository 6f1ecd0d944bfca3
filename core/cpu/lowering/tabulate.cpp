// A byte has few values, so any chain of element-wise ops from one tensor of bytes to another is a table.

#include "core/cpu/lowering/lowering.h"
#include "core/graph/infer.h"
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

}  // namespace

Pass tabulation() { return {"tabulate", {{"tabulate", tabulate}}}; }

}  // namespace tract
