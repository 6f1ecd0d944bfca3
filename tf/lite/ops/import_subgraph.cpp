#include "tf/lite/ops/import_subgraph.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/graph/leaves.h"
#include "core/model/node_builder.h"
#include "core/ops/array/view.h"
#include "tf/lite/file/tensors.h"
#include "tf/lite/ops/flex.h"
#include "tf/lite/ops/registry.h"
#include "tf/lite/ops/scope.h"
#include "tf/lite/ops/state.h"

namespace tract::lite {
namespace {

// A body is imported for each operator that holds it, so a small file could otherwise take forever.
constexpr size_t kMaxNestedNodes = 500'000;

// Empty where there is no more to say than that the operator is unknown.
std::string explain_unknown(const Subgraph& subgraph, const LiteNode& node) {
  if (subgraph.container.code_of(*node.stored) != fb::BuiltinOperator::CUSTOM) return {};
  if (node.op == "ethos-u" || node.op == "edgetpu-custom-op")
    return fmt::format("'{}' holds code for an accelerator; use the model from before it was compiled", node.op);
  return fmt::format("tract does not support the custom operator '{}', whose code is not in the file", node.op);
}

// An operator that cannot be imported is an Error.
Outlets import_node(Scope& scope, const Subgraph& subgraph, const LiteNode& node, const Outlets& inputs, Builder& b) {
  if (!node.stored) {
    const fb::Tensor& tensor = tensor_at(subgraph.stored, node.tensors[0]);
    if (!tensor.is_variable()) return {b.constant(constant_value(subgraph.container, tensor))};
    return {read_variable_tensor(scope, subgraph, node.tensors[0], b)};
  }
  Operator op(scope, subgraph, node, inputs, b);
  const Importer* importer = registry().find(node.op);
  if (!importer && !is_flex(node.op)) throw Error(explain_unknown(subgraph, node));
  Outlets outputs = importer ? (*importer)(op) : import_flex(op);
  if (outputs.size() < node.tensors.size()) fail("it has more than its {}", counted(std::ssize(outputs), "output"));
  outputs.resize(node.tensors.size());
  // Each tensor of the file is an outlet of its own node, so that it can be shown and compared.
  for (Outlet& output : outputs) {
    if (std::ranges::count(inputs, output) > 0) output = b.add(make_op<ops::Identity>(), {output});
  }
  return outputs;
}

// The file gives the types and shapes of its results, so the nodes after it can still be analysed.
Outlets add_opaque(const Subgraph& subgraph, const LiteNode& node, const Outlets& inputs, const Error& error,
                   Builder& b) {
  const Purity purity = node.tensors.empty() ? Purity::Effect : Purity::Varying;
  Outlets outputs = b.add_all(make_op<Opaque>(std::string(node.op), error.what(), node.tensors.size(), purity), inputs);
  for (size_t port = 0; port < outputs.size(); ++port) {
    const fb::Tensor& tensor = tensor_at(subgraph.stored, node.tensors[port]);
    if (uint8_t(tensor.type()) > uint8_t(fb::TensorType::UINT4)) continue;
    Fact fact = stored_fact(tensor);
    if (fact.rank() == 0 && !tensor.has_rank()) fact.shape.reset();
    outputs[port] = b.add(make_op<ops::Ensure>(fact), {outputs[port]});
  }
  return outputs;
}

Outlets import_or_keep(Scope& scope, const Subgraph& subgraph, const LiteNode& node, const Outlets& inputs,
                       Builder& b) {
  try {
    return import_node(scope, subgraph, node, inputs, b);
  } catch (const Error& error) {
    if (scope.nested_nodes > kMaxNestedNodes && scope.open_subgraphs.size() > 1) throw;
    return add_opaque(subgraph, node, inputs, error, b);
  }
}

/// A subgraph, for as long as it is being imported for an operator.
class OpenBody {
 public:
  OpenBody(Operator& holder, int64_t index)
      : subgraph(holder.subgraph.container, admitted(holder, index)), scope_(holder.scope), prefix_(scope_.prefix) {
    scope_.prefix = holder.origin()->name + "/";
    scope_.open_subgraphs.push_back(index);
  }
  OpenBody(const OpenBody&) = delete;
  OpenBody& operator=(const OpenBody&) = delete;
  ~OpenBody() {
    scope_.prefix = std::move(prefix_);
    scope_.open_subgraphs.pop_back();
  }

  /// Calls `import` for each node but the inputs, and gives the outputs.
  Outlets results(const Outlets& arguments, FunctionRef<Outlets(const LiteNode&, const Outlets&)> import) const {
    if (arguments.size() != subgraph.inputs.size())
      fail("it has {}, and its subgraph takes {}", counted(std::ssize(arguments), "input"), subgraph.inputs.size());
    std::vector<Outlets> outlets;
    const auto outlets_of = [&](const std::vector<TensorId>& ids) {
      Outlets found;
      for (const TensorId id : ids) found.push_back(outlets[id.node][id.port]);
      return found;
    };
    for (const Outlet argument : arguments) outlets.push_back({argument});
    for (auto id = uint32_t(arguments.size()); id < subgraph.size(); ++id)
      outlets.push_back(import(subgraph[id], outlets_of(subgraph[id].inputs)));
    return outlets_of(subgraph.outputs);
  }

  const Subgraph subgraph;

 private:
  static int64_t admitted(Operator& holder, int64_t index) {
    Scope& scope = holder.scope;
    const fb::SubGraph& stored = holder.subgraph.container.subgraph(index);
    if (std::ranges::count(scope.open_subgraphs, index) > 0) fail("subgraph {} runs itself", index);
    if (scope.open_subgraphs.size() > kMaxNesting) fail("subgraphs are nested past the limit of {}", kMaxNesting);
    scope.nested_nodes += 1 + length_of(stored.tensors()) + length_of(stored.operators());
    if (scope.nested_nodes > kMaxNestedNodes)
      fail("its branches and loops have too many nodes: the limit is {}", kMaxNestedNodes);
    return index;
  }

  Scope& scope_;
  std::string prefix_;
};

}  // namespace

ImportedGraph import_cut(const Subgraph& subgraph, const Cut& cut) {
  Scope scope{.open_subgraphs = {subgraph.index}};
  return import_in_order(subgraph, cut, [&](const FileNode& node, const Outlets& inputs, Builder& builder) {
    return import_or_keep(scope, subgraph, static_cast<const LiteNode&>(node), inputs, builder);
  });
}

Graph import_body(Operator& holder, int64_t subgraph) {
  const OpenBody body(holder, subgraph);
  Scope& scope = holder.scope;
  Graph graph;
  Outlets arguments;
  for (const TensorId input : body.subgraph.inputs)
    arguments.push_back(graph.add_input(body.subgraph.name_of(input), {}));
  const Outlets results = body.results(arguments, [&](const LiteNode& node, const Outlets& inputs) {
    const Origin origin{scope.prefix + std::string(node.name), std::string(node.op)};
    NodeBuilder builder(graph, std::make_shared<const Origin>(origin));
    return import_or_keep(scope, body.subgraph, node, inputs, builder);
  });
  for (size_t i = 0; i < results.size(); ++i)
    graph.add_output(body.subgraph.name_of(body.subgraph.outputs[i]), results[i]);
  graph.compact();
  return graph;
}

Outlets inline_subgraph(Operator& holder, int64_t subgraph, const Outlets& arguments) {
  const OpenBody body(holder, subgraph);
  return body.results(arguments, [&](const LiteNode& node, const Outlets& inputs) {
    try {
      return import_node(holder.scope, body.subgraph, node, inputs, holder);
    } catch (const Error& error) {
      fail("its subgraph has {} at '{}': {}", node.op, node.name,
           *error.what() ? error.what() : "tract does not support that");
    }
  });
}

}  // namespace tract::lite
