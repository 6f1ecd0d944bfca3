#include "core/check/narrow_types.h"

#include <algorithm>
#include <cmath>

#include "core/graph/leaves.h"
#include "core/model/tensor_metadata.h"
#include "core/ops/quant/quantize.h"

namespace tract {
namespace {

// Of a Quantize or a Dequantize.
std::optional<QuantisedRange> range_given_to(const Graph& graph, const Node& node, Type type) {
  const Tensor &scale = graph.fact(node.inputs[1]).value, &zero_point = graph.fact(node.inputs[2]).value;
  if (scale.size() != 1 || zero_point.size() != 1 || !(scale.doubles()[0] > 0)) return std::nullopt;
  return QuantisedRange{type, float(scale.doubles()[0]), zero_point.ints()[0]};
}

bool is_quantised_node(const Node& node) {
  constexpr int64_t kMinWeights = 16;
  const auto* constant = node.as<Const>();
  return node.as<ops::Quantize>() || node.as<ops::Dequantize>() ||
         (constant && constant->value.type() == Type::I8 && constant->value.size() >= kMinWeights);
}

}  // namespace

std::optional<QuantisedRange> QuantisedRange::of(const Model& model, TensorId id, Outlet outlet) {
  const Graph& graph = model.graph;
  const std::optional<Type> type = graph.fact(outlet).type;
  if (!type || !is_integer(*type) || size_of(*type) > 2) return std::nullopt;
  if (const std::optional<RealScale> real = model.file->metadata(id).real_scale; real && real->scale > 0)
    return QuantisedRange{*type, real->scale, real->zero_point};
  if (graph.node(outlet).as<ops::Quantize>()) return range_given_to(graph, graph.node(outlet), *type);
  for (const NodeId reader : graph.output(outlet).readers) {
    const Node& node = graph.node(reader);
    if (node.as<ops::Dequantize>() && node.inputs[0] == outlet) return range_given_to(graph, node, *type);
  }
  return std::nullopt;
}

double QuantisedRange::low() const { return double(ops::integer_range(type).first - zero_point) * scale; }

double QuantisedRange::high() const { return double(ops::integer_range(type).second - zero_point) * scale; }

Tensor QuantisedRange::to_real(const Tensor& integers) const {
  Tensor reals(Type::F32, integers.shape());
  reals.assign(integers);
  for (float& value : reals.mutable_values<float>()) value = (value - float(zero_point)) * scale;
  return reals;
}

Tensor QuantisedRange::from_real(const Tensor& reals) const {
  const auto [least, most] = ops::integer_range(type);
  Tensor steps(Type::F32, reals.shape());
  steps.assign(reals);
  for (float& value : steps.mutable_values<float>())
    value = std::fmin(std::fmax(std::nearbyint(value / scale) + float(zero_point), float(least)), float(most));
  return steps.cast(type);
}

Outlet QuantisedRange::add_dequantize(Graph& graph, Outlet integers) const {
  GraphBuilder builder(graph);
  return ops::dequantize(builder, integers, ops::Quantisation::per_tensor(type, scale, zero_point));
}

Narrowness narrowness_of(const Model& model, const RunOptions& run) {
  const Precision precision = run.stage.value_or(Stage::Optimize) == Stage::Optimize ? run.precision : Precision::F32;
  if (precision == Precision::Int8) return Narrowness::Integer;
  Narrowness narrowness = precision == Precision::Int16 ? Narrowness::Half : Narrowness::None;
  for (const NodeId id : model.graph.order()) {
    const Node& node = model.graph.node(id);
    if (is_quantised_node(node)) return Narrowness::Integer;
    for (const Output& output : node.outputs) {
      const Type type = output.fact.type.value_or(Type::F32);
      if (is_quantised(type)) return Narrowness::Integer;
      if (type == Type::F16 || type == Type::BF16) narrowness = Narrowness::Half;
    }
  }
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    if (QuantisedRange::of(model, model.feeds[i].id, model.graph.inputs()[i].outlet)) return Narrowness::Integer;
  }
  return narrowness;
}

}  // namespace tract
