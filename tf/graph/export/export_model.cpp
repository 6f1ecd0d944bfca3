// Writes a whole model, with each input and output under the name that it was asked by.
#include "tf/graph/export/export_model.h"

#include <algorithm>
#include <charconv>

#include "core/base/limits.h"
#include "tf/graph/export/composites.h"
#include "tf/graph/export/graph_writer.h"

namespace tract::tf {
namespace {

using Claim = NodeList::Claim;

struct PortName {
  std::string node;
  uint32_t port = 0;
};

// In another format, digits after a colon may be any number. Each port below it would need a dummy.
constexpr size_t kMaxForeignPorts = 256;

PortName parse_name(const std::string& name, size_t max_ports) {
  const size_t colon = name.rfind(':');
  if (colon == std::string::npos) return {name};
  uint32_t port = 0;
  const char* end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, port);
  if (stop != end || error != std::errc() || port >= max_ports) return {name};
  return {name.substr(0, colon), port};
}

/// The inputs and outputs whose names differ only in the port.
struct NamedNode {
  std::map<uint32_t, Wire> fed, fetched;
  /// The IdentityN that holds the name, if the inputs need more than one plain Placeholder.
  std::optional<uint32_t> hub;
};

/// Adds the nodes that carry the names of the inputs and outputs.
class Interface {
 public:
  Interface(const Graph& graph, GraphWriter& writer, size_t max_ports)
      : graph_(graph), writer_(writer), nodes_(writer.nodes), max_ports_(max_ports) {}

  Wires add_inputs() {
    std::map<std::string, std::map<uint32_t, const NamedOutlet*>> by_node;
    std::vector<PortName> names;
    for (const NamedOutlet& input : graph_.inputs()) {
      PortName& name = names.emplace_back(parse_name(input.name, max_ports_));
      // In another format, "x" and "x:0" may be two tensors.
      while (by_node[name.node].contains(name.port)) name.node += "_input";
      by_node[name.node][name.port] = &input;
    }
    std::set<std::string> with_fetched_ports;
    for (const NamedOutlet& output : graph_.outputs()) {
      const PortName name = parse_name(output.name, max_ports_);
      if (by_node.contains(name.node) && !by_node[name.node].contains(name.port)) with_fetched_ports.insert(name.node);
    }
    Wires wires;
    for (const PortName& name : names) {
      if (!named_.contains(name.node))
        add_fed_node(name.node, by_node[name.node], with_fetched_ports.contains(name.node));
      wires.push_back(inputs.emplace_back(named_[name.node].fed.at(name.port)));
    }
    return wires;
  }

  void add_outputs(const Wires& results) {
    std::vector<PortName> names;
    for (size_t i = 0; i < results.size(); ++i) {
      PortName& name = names.emplace_back(parse_name(graph_.outputs()[i].name, max_ports_));
      while (is_taken(name, results[i])) name.node += "_output";
      if (!named_[name.node].fed.contains(name.port)) named_[name.node].fetched[name.port] = results[i];
    }
    count_readers();
    std::map<std::string, uint32_t> holders;
    for (const PortName& name : names) {
      const NamedNode& node = named_[name.node];
      if (!holders.contains(name.node)) holders[name.node] = holder_of(name.node, node);
      outputs.push_back({holders[name.node], name.port});
    }
  }

  /// In the order of the graph's own.
  Wires inputs, outputs;

 private:
  uint32_t claim(uint32_t node, const std::string& name) {
    nodes_.entries[node].name = name;
    nodes_.entries[node].claim = Claim::Interface;
    return node;
  }

  Wire add_placeholder(const NamedOutlet& input, bool may_go_unfed) {
    const Fact& fact = graph_.fact(input.outlet);
    if (!fact.type) {
      fail_with_hint(fmt::format("the type of the input '{}' is not known", input.name), "give it with -i");
    }
    const AttrList attrs = {{"dtype", *fact.type}, Attr::shape("shape", fact.shape)};
    if (!may_go_unfed) return writer_.add("Placeholder", {}, attrs);
    Shape shape;
    for (const Dim& dim : fact.shape.value_or(Dims{})) shape.push_back(dim.integer().value_or(1));
    return writer_.add("PlaceholderWithDefault", {writer_.constant(Tensor::zeros(*fact.type, shape))}, attrs);
  }

  // Ports that nobody asked for hold a dummy.
  Wires port_list(const std::map<uint32_t, Wire>& ports) {
    Wires wires(ports.rbegin()->first + 1, writer_.scalar(Type::I32, 0));
    for (const auto& [port, wire] : ports) wires[port] = wire;
    return wires;
  }

  // TensorFlow feeds `node:k` in place of that port of an IdentityN. The node still runs if another port is fetched,
  // and then the placeholders behind it need defaults.
  void add_fed_node(const std::string& name, const std::map<uint32_t, const NamedOutlet*>& ports,
                    bool has_fetched_ports) {
    NamedNode& node = named_[name];
    if (ports.size() == 1 && ports.contains(0) && !has_fetched_ports) {
      node.fed[0] = {claim(add_placeholder(*ports.at(0), false).node, name)};
      return;
    }
    for (const auto& [port, input] : ports) {
      node.fed[port] = add_placeholder(*input, has_fetched_ports);
      nodes_.entries[node.fed[port].node].name = fmt::format("{}/input_{}", name, port);
    }
    node.hub = claim(nodes_.add("IdentityN", port_list(node.fed), {}), name);
    for (auto& [port, wire] : node.fed) wire = {*node.hub, port};
  }

  bool is_taken(const PortName& name, Wire result) {
    const NamedNode& node = named_[name.node];
    const auto differs = [&](const std::map<uint32_t, Wire>& ports) {
      return ports.contains(name.port) && ports.at(name.port) != result;
    };
    return differs(node.fed) || differs(node.fetched);
  }

  void count_readers() {
    for (const uint32_t effect : writer_.effects) nodes_.need(effect);
    readers_.resize(nodes_.entries.size());
    for (const auto& [name, node] : named_) {
      for (const auto& [port, wire] : node.fetched) {
        nodes_.need(wire.node);
        ++readers_[wire.node];
      }
    }
    for (const NodeList::Entry& entry : nodes_.entries) {
      if (!entry.is_needed) continue;
      for (const Wire input : entry.inputs) ++readers_[input.node];
      for (const uint32_t awaited : entry.after) ++readers_[awaited];
    }
  }

  // An output that is read, or a constant, gets a node of its own, so that it is still found as a default output.
  bool can_take_name(uint32_t producer, const std::string& name, const NamedNode& node) const {
    const NodeList::Entry& entry = nodes_.entries[producer];
    const auto is_own_port = [&](const auto& item) { return item.second == Wire{producer, item.first}; };
    if (!writer_.effects.empty() || !std::ranges::all_of(node.fetched, is_own_port)) return false;
    if (entry.claim >= Claim::Pinned) return entry.claim == Claim::Pinned && entry.name == name;
    return !entry.value && readers_[producer] == node.fetched.size() && entry.types.size() == node.fetched.size();
  }

  uint32_t holder_of(const std::string& name, const NamedNode& node) {
    if (node.fetched.empty()) return node.fed.begin()->second.node;
    if (node.hub) {
      std::map<uint32_t, Wire> ports = node.fetched;
      for (const auto& [port, wire] : node.fed) ports[port] = nodes_.entries[*node.hub].inputs[port];
      const uint32_t wider = nodes_.add("IdentityN", port_list(ports), {});
      nodes_.entries[*node.hub] = nodes_.entries[wider];
      return claim(*node.hub, name);
    }
    const uint32_t producer = node.fetched.begin()->second.node;
    if (can_take_name(producer, name, node)) return claim(producer, name);
    const Wires wires = port_list(node.fetched);
    if (std::ranges::count(writer_.data_types(wires), 0) > 0) {
      fail_with_hint(fmt::format("the type of the output '{}' is not known", name),
                     "choose another with --output-node");
    }
    const uint32_t holder = nodes_.add(wires.size() == 1 ? "Identity" : "IdentityN", wires, {});
    nodes_.entries[holder].after = writer_.effects;
    return claim(holder, name);
  }

  const Graph& graph_;
  GraphWriter& writer_;
  NodeList& nodes_;
  size_t max_ports_;
  std::map<std::string, NamedNode> named_;
  std::vector<size_t> readers_;
};

}  // namespace

ExportedModel export_model(const Model& model, Graph graph, Encoding encoding) {
  const auto* source = dynamic_cast<const GraphFile*>(model.file.get());
  VerbatimNodes verbatim;
  if (source) {
    verbatim = *std::any_cast<std::shared_ptr<VerbatimNodes>>(model.format_data);
    restore_composites(graph, *source, model, verbatim);
  }

  Encoder encoder(source);
  GraphWriter writer(*model.file, verbatim, encoder);
  Interface interface(graph, writer, source ? kMaxPorts : kMaxForeignPorts);
  interface.add_outputs(writer.write(graph, interface.add_inputs()));

  NodeList& nodes = writer.nodes;
  for (const Wires* wires : {&interface.inputs, &interface.outputs}) {
    for (const Wire wire : *wires) nodes.need(wire.node);
  }
  nodes.settle_names([&](const std::string& name) { return model.file->find_exactly(name).has_value(); });
  encoder.add_graph(nodes);
  ExportedModel exported{encoder.finish(encoding)};
  for (const Wire wire : interface.inputs)
    exported.inputs.push_back(tensor_name(nodes.entries[wire.node].name, wire.port));
  for (const Wire wire : interface.outputs)
    exported.outputs.push_back(tensor_name(nodes.entries[wire.node].name, wire.port));
  return exported;
}

}  // namespace tract::tf
