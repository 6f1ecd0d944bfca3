#include <map>

#include "core/graph/leaves.h"
#include "core/model/cut.h"
#include "core/model/node_builder.h"

namespace tract {

ImportedGraph import_in_order(const FileGraph& nodes, const Cut& cut, NodeImporter import_node) {
  ImportedGraph imported;
  Graph& graph = imported.graph;
  const std::vector<bool> needed = needed_nodes(nodes, cut.feeds, cut.fetches);
  std::map<TensorId, Outlet> outlets;
  const auto outlet_of = [&](TensorId id) {
    if (!outlets.contains(id)) fail<UsageError>("there is no '{}': that node has fewer outputs", nodes.name_of(id));
    return outlets[id];
  };
  for (const Feed& feed : cut.feeds) {
    const Outlet source = outlets[feed.id] = graph.add_input(feed.name, feed.fact);
    graph.add_label(source, nodes.name_of(feed.id));
    if (!needed[feed.id.node] && feed.id.port == 0) imported.nodes.push_back({&nodes[feed.id.node], {source}, 1});
  }
  for (uint32_t id = 0; id < nodes.size(); ++id) {
    if (!needed[id]) continue;
    const FileNode& node = nodes[id];
    Outlets inputs, outputs;
    for (const TensorId input : node.inputs) inputs.push_back(outlet_of(input));
    NodeBuilder builder(graph, std::make_shared<const Origin>(Origin{std::string(node.name), std::string(node.op)}));
    try {
      outputs = import_node(node, inputs, builder);
    } catch (const Error& error) {
      const size_t ports = std::max<size_t>(node.ports_read, 1);
      outputs = builder.add_all(make_op<Opaque>(std::string(node.op), error.what(), ports, Purity::Varying), inputs);
    }
    for (uint32_t port = 0; port < outputs.size(); ++port) {
      const auto [outlet, is_computed] = outlets.try_emplace({id, port}, outputs[port]);
      if (is_computed) graph.add_label(outputs[port], nodes.name_of({id, port}));
      outputs[port] = outlet->second;
    }
    imported.nodes.push_back({&node, outputs, outputs.size()});
  }
  for (const Fetch& fetch : cut.fetches) {
    graph.add_output(fetch.name, outlet_of(fetch.id));
    for (TensorId id = {fetch.id.node, 1}; fetch.whole_node && outlets.contains(id); ++id.port)
      graph.add_output(nodes.name_of(id), outlets[id]);
  }
  return imported;
}

}  // namespace tract
