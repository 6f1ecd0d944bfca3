#include "core/check/conversion/traced_model.h"

#include <algorithm>

#include "core/base/parse.h"
#include "core/graph/leaves.h"
#include "core/ops/array/layout.h"
#include "core/ops/quant/quantize.h"

namespace tract {
namespace {

template <class T>
void merge_into(std::vector<T>& sorted, const std::vector<T>& more) {
  std::vector<T> both;
  std::ranges::set_union(sorted, more, std::back_inserter(both));
  sorted = std::move(both);
}

bool holds_numbers(const Fact& fact) { return fact.type && (is_real(*fact.type) || fact.type == Type::Bool); }

}  // namespace

bool only_moves(const Node& node) {
  return node.op->is_view() || node.as<ops::Transpose>() || node.as<ops::Dequantize>();
}

bool multiplies(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  return !node.inputs.empty() && !node.op->is_elementwise() && !only_moves(node) &&
         node.op->multiply_adds(graph.input_facts(id), graph.output_facts(id)).integer() != 0;
}

Tensor TracedModel::Value::real(const Tensor& stored) const {
  return range ? range->to_real(stored) : stored.cast(type == Type::F64 ? Type::F64 : Type::F32);
}

Tensor TracedModel::Value::stored(const Tensor& reals) const {
  return range ? range->from_real(reals) : reals.cast(type);
}

bool TracedModel::Value::is_named_like(const Value& other) const {
  return std::ranges::any_of(name_parts, [&](const std::string& ours) {
    return std::ranges::any_of(other.name_parts, [&](const std::string& theirs) {
      return ends_with_parts(ours, theirs) || ends_with_parts(theirs, ours);
    });
  });
}

TracedModel::TracedModel(const Model& model, const RunOptions& options) : model(model), options_(options) {
  const Graph& graph = model.graph;
  for (size_t i = 0; i < model.feeds.size(); ++i) {
    if (holds_numbers(graph.fact(graph.inputs()[i].outlet))) add_value(model.feeds[i].id, graph.inputs()[i].outlet);
  }
  std::map<Outlet, InnerTensor> named;
  for (InnerTensor& tensor : inner_tensors(model)) {
    if (!tensor.body && tensor.is_replaceable && holds_numbers(tensor.fact))
      named.emplace(tensor.outlet, std::move(tensor));
  }
  // For each node, what a value at its output would come from.
  std::vector<Value> pending(graph.size());
  for (const NodeId id : graph.order()) {
    const Node& node = graph.node(id);
    if (const auto source = only_moves(node) ? value_at(node.inputs[0]) : std::nullopt) {
      by_outlet_[{id, 0}] = *source;
      continue;
    }
    link(id, pending);
    for (uint32_t port = 0; port < node.outputs.size(); ++port) {
      const auto tensor = named.find({id, port});
      if (tensor == named.end()) continue;
      const bool is_real_valued =
          is_float(*tensor->second.fact.type) || QuantisedRange::of(model, tensor->second.id, {id, port});
      if (!is_real_valued && node.outputs[port].fetches == 0) continue;
      add_value(tensor->second.id, {id, port});
      Value& value = values_.back();
      value.parents = pending[id].parents;
      value.products = pending[id].products;
      value.is_layer = pending[id].is_layer;
      for (const uint32_t parent : value.parents) values_[parent].children.push_back(size() - 1);
      probes_.push_back(tensor->second);
    }
  }
}

void TracedModel::add_value(TensorId id, Outlet outlet) {
  by_outlet_[outlet] = size();
  Value& value = values_.emplace_back(Value{model.file->nodes().name_of(id),
                                            {},
                                            id,
                                            outlet,
                                            *model.graph.fact(outlet).type,
                                            QuantisedRange::of(model, id, outlet)});
  for (std::string& part : split(value.name, ';')) {
    if (part.ends_with(":0")) part.resize(part.size() - 2);
    if (!part.empty()) value.name_parts.push_back(model.file->short_name(part));
  }
}

void TracedModel::link(NodeId id, std::vector<Value>& pending) {
  const Graph& graph = model.graph;
  Value& here = pending[id];
  for (const Outlet input : graph.node(id).inputs) {
    const Fact& fact = graph.fact(input);
    if (fact.value || fact.elements) continue;  // a weight or a shape
    if (const std::optional<uint32_t> parent = value_at(input)) {
      merge_into(here.parents, {*parent});
      continue;
    }
    merge_into(here.parents, pending[input.node].parents);
    merge_into(here.products, pending[input.node].products);
    here.is_layer |= pending[input.node].is_layer;
  }
  if (here.parents.empty()) return;
  if (multiplies(graph, id)) merge_into(here.products, {id});
  here.is_layer |= !here.products.empty() || graph.node(id).op->name().ends_with("Pool");
}

std::optional<uint32_t> TracedModel::value_at(Outlet outlet) const {
  const auto value = by_outlet_.find(outlet);
  return value == by_outlet_.end() ? std::nullopt : std::optional(value->second);
}

Tensor TracedModel::show(uint32_t value, const Tensor& tensor) const {
  const Value& traced = values_[value];
  const Tensor substitute = (*watcher_)(value, traced.real(tensor));
  return substitute && traced.is_replaceable() ? traced.stored(substitute) : Tensor();
}

void TracedModel::run(Tensors inputs, Watcher watcher) {
  if (!execution_) {
    Graph graph = model.graph;
    add_probes(graph, probes_, [this](const InnerTensor& tensor, const Tensor& value) {
      return show(by_outlet_.at(tensor.outlet), value);
    });
    execution_.emplace(std::move(graph), options_);
  }
  watcher_ = &watcher;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<uint32_t> value = value_at(model.graph.inputs()[i].outlet);
    if (Tensor substitute = value ? show(*value, inputs[i]) : Tensor()) inputs[i] = std::move(substitute);
  }
  execution_->reset();
  execution_->run(inputs);
}

}  // namespace tract
