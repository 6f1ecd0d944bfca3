// Functions of elements, reductions and products. What TensorFlow has no op for is spelt out in a way that the
// idiom passes recognise again.
#include <algorithm>
#include <numbers>

#include "core/ops/array/select.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/equality.h"
#include "core/ops/math/matmul.h"
#include "core/ops/math/reduce.h"
#include "core/ops/math/unary.h"
#include "core/ops/nn/attention.h"
#include "core/ops/nn/normalise.h"
#include "tf/graph/export/exporter.h"

namespace tract::tf {
namespace {

bool holds_complex(const Fact& fact) { return fact.type && is_complex(*fact.type); }

bool is_all(const Fact& fact, double wanted) {
  return fact.value && std::ranges::count(fact.value.doubles(), wanted) == fact.value.size();
}

Wires export_unary(const ops::Unary& op, const Export& e) {
  using enum ops::UnaryFn;
  Writer& w = e.writer;
  const Wire x = e.inputs[0];
  const auto with = [&](std::string_view fn, Wire y, double number) {
    return w.add(fn, {y, w.scalar(*e.fact(0).type, number)});
  };
  const auto gated_by = [&](Wire curve) { return w.add_all("Mul", {with("Mul", x, 0.5), with("AddV2", curve, 1)}); };
  switch (op.fn) {
    case LeakyRelu: return e.emit("LeakyRelu", {{"alpha", op.alpha}});
    case Swish: return w.add_all("Mul", {x, w.add("Sigmoid", {x})});
    case HardSwish: return w.add_all("Mul", {x, with("Mul", w.add("Relu6", {with("AddV2", x, 3)}), 1. / 6)});
    case Gelu: return gated_by(w.add("Erf", {with("Mul", x, std::numbers::sqrt2 / 2)}));
    case GeluTanh: {
      const Wire cubic = w.add("AddV2", {x, with("Mul", with("Pow", x, 3), 0.044715)});
      return gated_by(w.add("Tanh", {with("Mul", cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)}));
    }
    default: return e.emit(op.name());
  }
}

// TensorFlow's own optimiser fuses a BiasAdd into the product before it, and no other sum.
bool adds_a_bias(const Export& e) {
  return e.fact(0).type == Type::F32 && e.fact(0).rank() >= 2 && e.fact(1).rank() == 1 &&
         same_size(e.fact(0).dim(-1), e.fact(1).dim(0));
}

Wires export_binary(const ops::Binary& op, const Export& e) {
  using enum ops::BinaryFn;
  Writer& w = e.writer;
  const std::optional<Type> type = e.fact(0).type;
  switch (op.fn) {
    case Add: return e.emit(type == Type::String ? "Add" : adds_a_bias(e) ? "BiasAdd" : "AddV2");
    case Div: return e.emit(type && (is_float(*type) || is_complex(*type)) ? "RealDiv" : "Div");
    case Prelu: {
      const Wire is_positive = w.add("Greater", {e.inputs[0], w.scalar(*type, 0)});
      return w.add_all("SelectV2", {is_positive, e.inputs[0], w.add("Mul", e.inputs)});
    }
    default: return e.emit(op.name());
  }
}

Wires export_matmul(const ops::MatMul& op, const Export& e) {
  if (e.fact(0).rank() == 2 && e.fact(1).rank() == 2) {
    return e.emit("MatMul", {{"transpose_a", op.transpose_a}, {"transpose_b", op.transpose_b}});
  }
  Wires operands = e.inputs;
  for (const size_t slot : {0, 1}) {  // an adjoint also conjugates
    const bool is_transposed = slot == 0 ? op.transpose_a : op.transpose_b;
    if (is_transposed && holds_complex(e.fact(slot))) operands[slot] = e.writer.add("Conj", {operands[slot]});
  }
  return e.writer.add_all("BatchMatMulV2", operands, {{"adj_x", op.transpose_a}, {"adj_y", op.transpose_b}});
}

Wires export_layer_norm(const ops::LayerNorm& op, const Export& e) {
  Writer& w = e.writer;
  const auto mean = [&](Wire x) { return w.add("Mean", {x, w.ints({-1})}, {{"keep_dims", true}}); };
  const Wire centred = op.centres ? w.add("Sub", {e.inputs[0], mean(e.inputs[0])}) : e.inputs[0];
  const Wire variance = mean(w.add("Square", {centred}));
  const Wire inverse = w.add("Rsqrt", {w.add("AddV2", {variance, w.scalar(*e.fact(0).type, op.epsilon)})});
  Wire y = w.add("Mul", {centred, inverse});
  if (!is_all(e.fact(1), 1)) y = w.add("Mul", {y, e.inputs[1]});
  return {is_all(e.fact(2), 0) ? y : w.add("AddV2", {y, e.inputs[2]})};
}

}  // namespace

void export_elementwise(Exporters& r) {
  r.add<ops::Unary>(export_unary);
  r.add<ops::LenientEquality>([](const ops::LenientEquality& op, const Export& e) {
    return e.emit(op.strict.name(), {{"incompatible_shape_error", false}});
  });
  r.add<ops::Binary>(export_binary);
  r.add<ops::Cast>([](const ops::Cast& op, const Export& e) { return e.emit("Cast", {{"DstT", op.to}}); });
  r.add<ops::Select>([](const ops::Select& op, const Export& e) { return e.emit(op.by_row ? "Select" : "SelectV2"); });
  r.add<ops::Reduce>([](const ops::Reduce& op, const Export& e) {
    return e.emit(op.name(), {{"keep_dims", op.keep_dims}});
  });
  r.add<ops::ArgExtreme>([](const ops::ArgExtreme& op, const Export& e) {
    return e.emit(op.name(), {{"output_type", op.index_type}});
  });
  r.add<ops::Softmax>([](const ops::Softmax& op, const Export& e) { return e.emit(op.name()); });
  r.add<ops::LayerNorm>(export_layer_norm);
  r.add<ops::MatMul>(export_matmul);
  r.add<ops::Attention>([](const ops::Attention& op, const Export& e) {
    Facts facts;
    for (const Outlet input : e.node.inputs) facts.push_back(e.graph.fact(input));
    return e.writer.write(op.spelt_out(facts, e.node.name), e.inputs);
  });
}

}  // namespace tract::tf
