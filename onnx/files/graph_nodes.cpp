#include "onnx/files/graph_nodes.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "onnx/files/dependencies.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {
namespace {

// From this version on, an initializer that is also listed as an input is only its default.
constexpr int64_t kFirstIrWithDefaults = 4;

[[noreturn]] void refuse_second_definition(std::string_view name) { fail("two of its tensors are called '{}'", name); }

}  // namespace

GraphNodes::GraphNodes(const pb::ModelProto& model) {
  const pb::GraphProto& graph = model.graph();
  const size_t count =
      size_t(graph.node_size()) + graph.input_size() + graph.initializer_size() + graph.sparse_initializer_size();
  if (count > kMaxNodes) fail("it has {} nodes, and the limit is {}", count, kMaxNodes);
  nodes_.reserve(count);
  for (const pb::ValueInfoProto& input : graph.input()) {
    OnnxNode& node = add(input.name(), "Input");
    node.role = NodeRole::Input;
    node.declaration = &input;
  }
  const auto add_initializer = [&](std::string_view name) -> OnnxNode& {
    const auto listed = by_name_.find(name);
    if (listed == by_name_.end()) return add(name, "Initializer");
    OnnxNode& node = nodes_[listed->second];
    if (node.role != NodeRole::Input) refuse_second_definition(name);
    node.op = "Initializer";
    node.role = model.ir_version() >= kFirstIrWithDefaults ? NodeRole::OptionalInput : NodeRole::Operation;
    return node;
  };
  for (const pb::TensorProto& weights : graph.initializer()) add_initializer(weights.name()).weights = &weights;
  for (const pb::SparseTensorProto& weights : graph.sparse_initializer())
    add_initializer(weights.values().name()).sparse_weights = &weights;
  for (const pb::NodeProto* operation : running_order({graph.node().data(), size_t(graph.node_size())}))
    add_operation(*operation);
}

std::optional<TensorId> GraphNodes::tensor_called(std::string_view name) const {
  if (const auto first = by_name_.find(name); first != by_name_.end()) return TensorId{first->second};
  const auto later = by_port_name_.find(name);
  return later == by_port_name_.end() ? std::nullopt : std::optional(later->second);
}

OnnxNode& GraphNodes::add(std::string_view name, std::string_view op) {
  if (name.empty()) fail("one of its inputs or initializers has no name");
  if (tensor_called(name)) refuse_second_definition(name);
  by_name_.emplace(name, uint32_t(nodes_.size()));
  OnnxNode& node = nodes_.emplace_back();
  node.name = name;
  node.op = op;
  return node;
}

void GraphNodes::add_operation(const pb::NodeProto& operation) {
  const auto id = uint32_t(nodes_.size());
  if (size_t(operation.output_size()) > kMaxPorts) fail("a node has more than {} outputs", kMaxPorts);
  std::string_view name = operation.output().empty() ? std::string_view() : operation.output(0);
  if (name.empty()) name = made_up_names_.emplace_back(fmt::format("{}@{}", operation.op_type(), id));
  std::vector<TensorId> inputs;
  for (const std::string_view read : names_read(operation)) {
    const std::optional<TensorId> input = tensor_called(read);
    if (!input) fail("its node '{}' reads '{}', which nothing gives", name, read);
    nodes_[input->node].ports_read = std::max(nodes_[input->node].ports_read, input->port + 1);
    inputs.push_back(*input);
  }
  OnnxNode& node = add(name, operation.op_type());
  node.operation = &operation;
  node.inputs = std::move(inputs);
  if (operation.output_size() > 1) node.port_names.assign(operation.output().begin(), operation.output().end());
  for (uint32_t port = 1; port < node.port_names.size(); ++port) {
    if (node.port_names[port].empty()) continue;
    if (tensor_called(node.port_names[port])) refuse_second_definition(node.port_names[port]);
    by_port_name_.emplace(node.port_names[port], TensorId{id, port});
  }
}

}  // namespace tract::onnx
