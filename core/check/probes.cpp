#include "core/check/probes.h"

#include <algorithm>

#include "core/graph/leaves.h"

namespace tract {
namespace {

class ProbeOp : public Op {
 public:
  ProbeOp(InnerTensor tensor, Probe probe) : tensor_(tensor), probe_(std::move(probe)) {}
  std::string name() const override { return "Probe"; }
  Purity purity() const override { return Purity::Effect; }

  void rules(Solver& s, Ports in, Ports out) const override {
    s.equals(out[0].type, in[0].type);
    s.equals(out[0].shape, in[0].shape);
  }

  void eval(const Tensors& in, Tensors& out) const override {
    const Tensor substitute = probe_(tensor_, in[0]);
    out[0].assign(substitute ? substitute : in[0]);
  }

 private:
  InnerTensor tensor_;
  Probe probe_;
};

bool draws(std::string_view op) {
  const auto mentions = [&](std::string_view word) { return op.find(word) != std::string_view::npos; };
  return !op.starts_with("Stateless") && (mentions("Random") || mentions("TruncatedNormal") || mentions("Multinomial"));
}

}  // namespace

std::vector<InnerTensor> inner_tensors(const Model& model) {
  const Graph& graph = model.graph;
  const FileGraph& index = model.file->nodes();
  std::vector<InnerTensor> tensors;
  std::vector<bool> varies(graph.size());
  for (const NodeId node_id : graph.order()) {
    const Node& node = graph.node(node_id);
    varies[node_id] = node.as<Source>() ||
                      std::ranges::any_of(node.inputs, [&](Outlet in) { return varies[in.node]; }) ||
                      std::ranges::any_of(node.origins, [](const auto& origin) { return draws(origin->op); });
    for (uint32_t port = 0; port < node.outputs.size(); ++port) {
      if (node.outputs[port].fact.type == Type::Variant) continue;
      for (const std::string& label : node.outputs[port].labels) {
        const std::optional<TensorId> id = index.find(label);
        if (id && !model.is_fed(*id))
          tensors.push_back({*id, {node_id, port}, varies[node_id], draws(index[id->node].op)});
      }
    }
  }
  return tensors;
}

void add_probes(Graph& graph, const std::vector<InnerTensor>& tensors, const Probe& probe) {
  // Several names for one outlet are probed one after another.
  std::map<Outlet, Outlet> latest;
  for (const InnerTensor& tensor : tensors) {
    Outlet& source = latest.emplace(tensor.outlet, tensor.outlet).first->second;
    const Fact fact = graph.fact(tensor.outlet);
    const std::vector<NodeId> readers = graph.output(source).readers;
    const Node& producer = graph.node(tensor.outlet);
    const Outlet probed{graph.add_node(producer.name, make_op<ProbeOp>(tensor, probe), {source}, producer.origins)};
    graph.mutable_fact(probed) = Fact(fact.type, fact.shape);
    if (!tensor.varies || fact.value || fact.elements || graph.node(tensor.outlet).as<Source>()) continue;
    for (const NodeId reader : readers) {
      const Outlets& inputs = graph.node(reader).inputs;
      graph.set_input(reader, std::ranges::find(inputs, source) - inputs.begin(), probed);
    }
    source = probed;
  }
}

void Recorder::before(const Node& /*node*/) { ++depth_; }

void Recorder::after(const Node& node, const Tensors& /*in*/, const Tensors& out) {
  if (--depth_ > 0) return;
  for (size_t port = 0; port < out.size(); ++port) {
    if (node.outputs[port].labels.empty() || out[port].type() == Type::Variant) continue;
    const Tensor copy = out[port].owned();
    for (const std::string& label : node.outputs[port].labels) tensors.push_back({label, copy});
  }
}

}  // namespace tract
