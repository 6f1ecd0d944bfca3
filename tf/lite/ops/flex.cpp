#include "tf/lite/ops/flex.h"

#include "core/graph/leaves.h"
#include "proto/graph.pb.h"
#include "tf/graph/graph_format.h"
#include "tf/lite/file/custom_options.h"

namespace tract::lite {
namespace {

// The node comes first, and then a Placeholder for each of its inputs.
std::shared_ptr<const ModelFile> graph_around_node(const Operator& op, const std::string& name) {
  const std::vector<std::string> parts = CustomOptions(op.subgraph.container.custom_options(op.stored)).texts;
  pb::GraphDef graph;
  pb::NodeDef& node = *graph.add_node();
  if (parts.size() != 2 || !node.ParseFromString(parts[1])) fail("its TensorFlow node is corrupt");
  node.set_name(name);
  node.set_op(parts[0]);
  node.clear_input();
  for (size_t slot = 0; slot < op.input_count(); ++slot) {
    pb::NodeDef& input = *graph.add_node();
    input.set_name(fmt::format("input_{}", slot));
    input.set_op("Placeholder");
    node.add_input(input.name());
  }
  const auto bytes = std::make_shared<const std::string>(graph.SerializeAsString());
  return open_as(tf::graph_format(), {*bytes, bytes}, "its TensorFlow node");
}

void refuse_resources(const Operator& op) {
  bool has_one = false;
  for (size_t slot = 0; slot < op.input_count(); ++slot)
    has_one |= op.input_tensor(slot).type() == fb::TensorType::RESOURCE;
  for (size_t port = 0; port < op.node.tensors.size(); ++port)
    has_one |= op.output_tensor(port).type() == fb::TensorType::RESOURCE;
  if (has_one) fail("it uses a TensorFlow resource, which tract does not support in a TFLite file");
}

}  // namespace

Outlets import_flex(Operator& op) {
  refuse_resources(op);
  // The name tells the streams of random ops apart.
  const std::string name = fmt::format("flex_{}_{}", op.subgraph.index, op.subgraph.find(op.node.name)->node);
  const std::shared_ptr<const ModelFile> file = graph_around_node(op, name);
  const uint32_t node = file->nodes().find(name)->node;
  Cut cut;
  for (const TensorId input : file->nodes()[node].inputs)
    cut.feeds.push_back({file->nodes().name_of(input), input, Fact(op.input_type(cut.feeds.size()), {})});
  for (uint32_t port = 0; port < op.node.tensors.size(); ++port) cut.fetches.push_back({name, {node, port}});
  if (cut.fetches.empty()) cut.fetches.push_back({name, {node}, true});

  const Graph graph = file->import(cut).graph;
  std::vector<Outlets> copies(graph.size());
  for (size_t slot = 0; slot < graph.inputs().size(); ++slot)
    copies[graph.inputs()[slot].outlet.node] = {op.input(slot)};
  for (const NodeId id : graph.order()) {
    const Node& original = graph.node(id);
    if (const auto* opaque = original.as<Opaque>())
      throw Error(opaque->reason.empty() ? "tract does not support the TensorFlow op " + opaque->op : opaque->reason);
    Outlets inputs;
    for (const Outlet input : original.inputs) inputs.push_back(copies[input.node][input.port]);
    if (!original.as<Source>()) copies[id] = op.add_all(original.op, std::move(inputs));
  }
  Outlets outputs;
  for (const NamedOutlet& output : graph.outputs()) outputs.push_back(copies[output.outlet.node][output.outlet.port]);
  return outputs;
}

}  // namespace tract::lite
