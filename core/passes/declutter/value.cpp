#include "core/passes/declutter/value.h"

#include <algorithm>
#include <cstring>

#include "core/facts/polynomial.h"
#include "core/graph/infer.h"
#include "core/ops/array/layout.h"
#include "core/ops/array/view.h"
#include "core/ops/math/matmul.h"
#include "core/ops/nn/conv.h"
#include "core/passes/readers.h"

namespace tract::declutter {
namespace {

using enum ops::BinaryFn;

// The axes of size 1 that `wide` has beyond `narrow`, if the two differ in nothing else.
std::optional<Ints> extra_unit_axes(const Dims& wide, const Dims& narrow) {
  Ints extra;
  size_t matched = 0;
  for (size_t axis = 0; axis < wide.size(); ++axis) {
    if (matched < narrow.size() && same_size(wide[axis], narrow[matched])) {
      ++matched;
    } else if (wide[axis] == 1) {
      extra.push_back(int64_t(axis));
    } else {
      return std::nullopt;
    }
  }
  return matched == narrow.size() ? std::optional(extra) : std::nullopt;
}

bool is_linear_in(const Dim& dim, const std::string& symbol) {
  const Polynomial* sum = dim.expression();
  if (!sum || sum->terms.size() != 1 || sum->terms[0].factors.size() != 1) return false;
  const Atom& atom = sum->terms[0].factors[0];
  return atom.kind == Atom::Kind::Symbol && atom.symbol == symbol;
}

}  // namespace

bool Value::is(ops::UnaryFn fn) const {
  const auto* op = as<ops::Unary>();
  return op && op->fn == fn;
}

bool Value::is(ops::BinaryFn fn) const {
  const auto* op = as<ops::Binary>();
  return op && op->fn == fn;
}

bool Value::is_reshaped() const { return as<ops::Reshape>() || as<ops::ExpandDims>() || as<ops::Squeeze>(); }

bool Value::is_elementwise() const { return node().op->is_elementwise(); }

bool Value::is_precise() const { return fact().type == Type::F32 || fact().type == Type::F64; }

std::optional<Value> Value::reader() const {
  const std::vector<NodeId>& readers = graph_->output(outlet_).readers;
  if (!has_one_use() || readers.empty() || graph_->node(readers[0]).outputs.empty()) return std::nullopt;
  return Value(*graph_, {readers[0]});
}

std::optional<double> Value::uniform() const {
  const Tensor& value = fact().value;
  if (!value || value.size() == 0 || !(is_real(value.type()) || value.type() == Type::Bool)) return std::nullopt;
  const size_t width = size_of(value.type());
  const std::byte* bytes = value.unaligned_data();
  if (std::memcmp(bytes, bytes + width, value.byte_size() - width) != 0) return std::nullopt;
  Tensor first(value.type(), {});
  std::memcpy(first.mutable_data(), bytes, width);
  return first.doubles()[0];
}

bool is_product(Value y) { return y.as<ops::Conv>() || y.as<ops::ConvTranspose>() || y.as<ops::MatMul>(); }

bool fits_in(const Fact& operand, const Fact& x) {
  if (operand.rank() == 0) return true;
  if (!operand.shape || !x.shape || operand.rank() > x.rank()) return false;
  for (int axis = -*operand.rank(); axis < 0; ++axis) {
    if (operand.dim(axis) != 1 && !same_size(operand.dim(axis), x.dim(axis))) return false;
  }
  return true;
}

bool is_per_channel(const Fact& operand) { return operand.rank() == 0 || same_size(operand.size(), operand.dim(-1)); }

bool have_same_shape(const Fact& a, const Fact& b) { return a.shape && b.shape && same_sizes(*a.shape, *b.shape); }

std::optional<WithConstant> with_constant(Value y) {
  if (!y.as<ops::Binary>()) return std::nullopt;
  for (const size_t slot : {1, 0}) {
    const Value constant = y[slot], x = y[1 - slot];
    if (constant.fact().value && fits_in(constant.fact(), x.fact())) return WithConstant{x, constant, slot == 0};
  }
  return std::nullopt;
}

bool is_commutative(Value y) {
  if (!y.fact().type || !is_number(*y.fact().type)) return false;
  if (y.is(Maximum) || y.is(Minimum)) return !is_float(*y.fact().type) || !is_zero_sign_read(y.graph(), y);
  return y.is(Add) || y.is(Mul) || y.is(SquaredDifference);
}

std::optional<Value> operand_beside(Value y, ops::BinaryFn fn, double scalar) {
  const std::optional<WithConstant> operands = y.is(fn) ? with_constant(y) : std::nullopt;
  if (!operands || operands->constant.uniform() != scalar) return std::nullopt;
  return !operands->is_constant_first || is_commutative(y) ? std::optional(operands->x) : std::nullopt;
}

bool leads_to(Value from, bool (*goal)(Value), bool (*passes)(Value)) {
  constexpr int kLookahead = 8;
  for (int step = 0; step < kLookahead; ++step) {
    const std::optional<Value> next = from.reader();
    if (!next || goal(*next)) return next.has_value();
    if (!passes(*next)) break;
    from = *next;
  }
  return false;
}

std::optional<std::pair<Dims, Dims>> traced_shapes(Value view, int steps) {
  std::optional<std::pair<Dims, Dims>> shapes;
  if (steps > 1) {
    shapes = traced_shapes(view[0], steps - 1);
  } else if (std::optional<Dims> source = view[0].fact().shape) {
    for (size_t axis = 0; axis < source->size(); ++axis) {
      if (!(*source)[axis].is_known()) (*source)[axis] = Dim::symbol(fmt::format("?{}", axis));
    }
    shapes.emplace(*source, *source);
  }
  if (!shapes) return std::nullopt;
  std::optional<Dims> result = view.fact().shape;
  if (!view.fact().has_known_dims()) {
    Facts inputs = view.graph().input_facts(Outlet(view).node);
    inputs[0] = Fact(inputs[0].type, shapes->second);
    result = infer(*view.node().op, inputs)[0].shape;
  }
  return result ? std::optional(std::pair(shapes->first, *result)) : std::nullopt;
}

bool follow_from_inputs(const Graph& graph, const Dims& dims) {
  const auto is_readable = [&](const std::string& symbol) {
    return std::ranges::any_of(graph.inputs(), [&](const NamedOutlet& input) {
      const std::optional<Dims>& shape = graph.fact(input.outlet).shape;
      return shape && std::ranges::any_of(*shape, [&](const Dim& dim) { return is_linear_in(dim, symbol); });
    });
  };
  return std::ranges::all_of(
      dims, [&](const Dim& dim) { return dim.is_known() && std::ranges::all_of(dim.symbols(), is_readable); });
}

std::optional<Outlet> reshaped(Builder& b, const Graph& graph, Outlet x, const Dims& shape) {
  if (const std::optional<Dims> from = b.fact(x).shape) {
    if (const std::optional<Ints> axes = extra_unit_axes(*from, shape)) {
      return axes->empty() ? x : b.add(make_op<ops::Squeeze>(*axes), {x});
    }
    if (const std::optional<Ints> axes = extra_unit_axes(shape, *from); axes && axes->size() == 1) {
      return ops::expand_dims(b, x, axes->front());
    }
  }
  if (std::ranges::any_of(shape, [](const Dim& dim) { return dim.integer() > INT32_MAX; })) return std::nullopt;
  const auto is_open = [](const Dim& dim) { return !dim.integer(); };
  Dims target = shape;
  if (std::ranges::count_if(target, is_open) == 1 && std::ranges::count(target, Dim(0)) == 0) {
    std::ranges::replace_if(target, is_open, Dim(-1));
  }
  if (!follow_from_inputs(graph, target)) return std::nullopt;
  return ops::reshape(b, x, target);
}

Result replace_reshaped(const Match& match, Patch& patch, Outlet x) {
  const std::optional<Dims>& shape = match.fact(match.output()).shape;
  const std::optional<Outlet> result = shape ? reshaped(patch, match.graph, x, *shape) : std::nullopt;
  return result ? match.replace(patch, *result) : std::nullopt;
}

OpPtr broadcasting_op(const Node& node) {
  const auto* binary = node.as<ops::Binary>();
  return binary && binary->operands == ops::Operands::Bias ? make_op<ops::Binary>(binary->fn) : node.op;
}

std::optional<Ints> transpose_order(Value y) {
  std::optional<Ints> order = y.as<ops::Transpose>() ? y[1].fact().ints() : std::nullopt;
  if (!order) return std::nullopt;
  for (int64_t& axis : *order) axis = resolve_axis(axis, order->size());
  return order;
}

}  // namespace tract::declutter
