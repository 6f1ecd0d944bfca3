#include "onnx/import/graph_import.h"

#include <algorithm>

#include "core/graph/leaves.h"
#include "core/ops/array/view.h"
#include "core/ops/deferred.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {
namespace {

// A later version may give an op another meaning.
constexpr std::pair<std::string_view, int64_t> kLatestOpsets[] = {{"", 29}, {kMlDomain, 5}, {kMicrosoftDomain, 1}};
constexpr size_t kMaxImportedNodes = 1'000'000;

template <class Holder>
GraphImport::Opsets opsets_of(const Holder& holder, GraphImport::Opsets inherited = {}) {
  for (const auto& opset : holder.opset_import()) inherited[canonical_domain(opset.domain())] = opset.version();
  return inherited;
}

int64_t opset_for(std::string_view domain, const GraphImport::Opsets& opsets) {
  const auto found = opsets.find(domain);
  if (found == opsets.end() && domain.empty()) fail("the model does not say which opset it uses");
  const int64_t version = found == opsets.end() ? 1 : found->second;
  for (const auto& [known, latest] : kLatestOpsets) {
    if (domain == known && version > latest)
      fail("its opset is {}, and the latest that tract knows is {}", version, latest);
  }
  return version;
}

template <class Holder>
std::vector<const pb::NodeProto*> nodes_in_order(const Holder& holder) {
  return running_order({holder.node().data(), size_t(holder.node_size())});
}

OpPtr deferred(const Registry::Entry& entry, const Operation& operation, const OptionalTerms& inputs,
               const GraphImport::Context& context) {
  std::vector<bool> is_given;
  for (const std::optional<Term>& input : inputs) is_given.push_back(input.has_value());
  // The attributes point into the model.
  const auto expand = [&entry, operation, is_given, model = context.model](Builder& builder, const Outlets& given) {
    OptionalTerms terms(is_given.size());
    for (size_t slot = 0, next = 0; slot < terms.size(); ++slot) {
      if (is_given[slot]) terms[slot].emplace(builder, given[next++]);
    }
    return Import(operation, builder, std::move(terms), nullptr).run(entry.import);
  };
  using enum Registry::TypedOutputs;
  const size_t outputs = operation.is_named.size();
  const size_t typed = entry.typed_outputs == All ? outputs : entry.typed_outputs == First;
  return make_op<ops::Deferred>(
      ops::Deferred::Description{operation.origin->op, int64_t(*context.node_count), outputs, typed}, expand);
}

}  // namespace

ImportedGraph import_graph(const std::shared_ptr<const StoredModel>& model, const GraphNodes& nodes, const Cut& cut) {
  InferringBuilder builder;
  size_t node_count = 0;
  GraphImport graph({model, opsets_of(model->proto()), &node_count}, builder);
  return import_in_order(nodes, cut, [&](const FileNode& entry, const Outlets& inputs, Builder& target) -> Outlets {
    const auto& node = static_cast<const OnnxNode&>(entry);
    builder.target = &target;
    if (node.weights) return {builder.constant(model->tensor(*node.weights))};
    if (node.sparse_weights) return {builder.constant(model->tensor(*node.sparse_weights))};
    if (!node.operation) fail("it is an input that is not fed");
    const Names names = names_read(*node.operation);
    for (size_t i = 0; i < names.size(); ++i) graph.define(names[i], builder.adopt(inputs[i]));
    return graph.import_node(*node.operation, static_cast<NodeBuilder&>(target).origin);
  });
}

GraphImport::GraphImport(Context context, InferringBuilder& builder) : context_(std::move(context)), builder_(builder) {
  if (context_.depth > kMaxNesting) fail("its functions and bodies nest more than {} deep", kMaxNesting);
}

Outlets GraphImport::import_node(const pb::NodeProto& node, const std::shared_ptr<const Origin>& origin) {
  Outlets inputs;
  for (const std::string_view name : names_read(node)) {
    if (const auto found = tensors_.find(name); found != tensors_.end() && found->second)
      inputs.push_back(*found->second);
  }
  std::optional<Outlets> outputs;
  std::string reason;
  try {
    outputs = translate(node, origin);
  } catch (const Error& error) {
    reason = error.what();
  }
  if (!outputs) {
    const std::string op = qualified_name(canonical_domain(node.domain()), node.op_type());
    outputs = builder_.add_all(make_op<Opaque>(op, reason, std::max(node.output_size(), 1), Purity::Varying), inputs);
  }
  // Each output needs a tensor of its own, to carry its name.
  for (Outlet& output : *outputs) {
    if (std::ranges::count(inputs, output)) output = builder_.add(make_op<ops::Identity>(), {output});
  }
  define_outputs(node, *outputs);
  return *outputs;
}

Terms GraphImport::captured() const {
  Terms terms;
  for (const std::string_view name : captured_names(*current_)) terms.push_back(tensor(name));
  return terms;
}

Terms GraphImport::import_body(const pb::GraphProto& graph, Body& body, const Terms& arguments) const {
  Context inner = context_;
  ++inner.depth;
  GraphImport scope(std::move(inner), body.builder);
  for (const std::string_view name : captured_names(*current_))
    scope.define(name, body.add_input(name, tensor(name).fact()));
  const auto define_weights = [&](std::string_view name, Tensor value) {
    scope.define(name, {body.builder, body.builder.constant(std::move(value))});
  };
  for (const auto& weights : graph.initializer()) define_weights(weights.name(), context_.model->tensor(weights));
  for (const auto& weights : graph.sparse_initializer())
    define_weights(weights.values().name(), context_.model->tensor(weights));
  for (int i = 0; i < graph.input_size(); ++i) scope.define(graph.input(i).name(), arguments[i]);
  for (const pb::NodeProto* node : nodes_in_order(graph)) {
    const std::string& name = node->output().empty() || node->output(0).empty() ? node->name() : node->output(0);
    NodeBuilder target(body.graph, std::make_shared<const Origin>(Origin{name, node->op_type()}));
    body.builder.target = &target;
    scope.import_node(*node, target.origin);
    body.builder.target = &body.nodes;
  }
  Terms results;
  for (const pb::ValueInfoProto& output : graph.output()) results.push_back(scope.tensor(output.name()));
  return results;
}

Term GraphImport::tensor(std::string_view name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end() || !found->second) fail("it reads '{}', which nothing gives", name);
  return *found->second;
}

void GraphImport::define_outputs(const pb::NodeProto& node, const Outlets& outputs) {
  for (int port = 0; port < node.output_size(); ++port) define(node.output(port), {builder_, outputs[port]});
}

std::optional<Outlets> GraphImport::translate(const pb::NodeProto& node, const std::shared_ptr<const Origin>& origin) {
  if (++*context_.node_count > kMaxImportedNodes)
    fail("the model has more than {} nodes once its functions are inlined", kMaxImportedNodes);
  const std::string_view domain = canonical_domain(node.domain());
  const pb::FunctionProto* function = context_.model->function_for(node);
  const Registry::Entry* entry = Registry::all().find(domain, node.op_type());
  if (!function && !entry) return std::nullopt;
  if (node.output().empty()) fail("it has no outputs");

  Operation operation = {origin, Attrs(*context_.model, node, context_.caller)};
  for (const std::string& name : node.output()) operation.is_named.push_back(!name.empty());
  OptionalTerms inputs;
  for (const std::string& name : node.input())
    inputs.push_back(name.empty() ? std::nullopt : tensors_.contains(name) ? tensors_[name] : tensor(name));
  if (function) return inline_call(*function, node, std::move(operation), inputs);

  operation.opset = opset_for(domain, context_.opsets);
  current_ = &node;
  const auto is_half = [](const std::optional<Term>& input) { return input && input->fact().type == Type::F16; };
  if (entry->typed_outputs == Registry::TypedOutputs::None || inputs.empty() || !is_half(inputs[0]))
    return import_or_defer(*entry, operation, inputs);
  for (std::optional<Term>& input : inputs) {
    if (is_half(input)) input = builder_.widened(*input);
  }
  Outlets outputs = import_or_defer(*entry, operation, inputs);
  const size_t typed = entry->typed_outputs == Registry::TypedOutputs::All ? outputs.size() : 1;
  for (size_t port = 0; port < typed; ++port) outputs[port] = builder_.narrowed({builder_, outputs[port]});
  return outputs;
}

Outlets GraphImport::inline_call(const pb::FunctionProto& function, const pb::NodeProto& call, Operation operation,
                                 const OptionalTerms& inputs) const {
  if (call.input_size() > function.input_size() || call.output_size() > function.output_size())
    fail("it has more inputs or outputs than its function");
  operation.attrs.add_defaults(function);
  GraphImport scope(
      {context_.model, opsets_of(function, context_.opsets), context_.node_count, &operation.attrs, context_.depth + 1},
      builder_);
  for (int i = 0; i < function.input_size(); ++i)
    scope.tensors_[function.input(i)] = i < call.input_size() ? inputs[i] : std::nullopt;
  for (const pb::NodeProto* node : nodes_in_order(function)) {
    const std::optional<Outlets> outputs = scope.translate(*node, operation.origin);
    if (!outputs) {
      fail("tract does not support the op {}, which its function uses",
           qualified_name(canonical_domain(node->domain()), node->op_type()));
    }
    scope.define_outputs(*node, *outputs);
  }
  Outlets results;
  for (int port = 0; port < call.output_size(); ++port) results.push_back(scope.tensor(function.output(port)));
  return results;
}

Outlets GraphImport::import_or_defer(const Registry::Entry& entry, const Operation& operation,
                                     const OptionalTerms& inputs) {
  try {
    return Import(operation, builder_, inputs, this).run(entry.import);
  } catch (const ops::NotYetKnown&) {
    Outlets given;
    for (const std::optional<Term>& input : inputs) {
      if (input) given.push_back(*input);
    }
    return builder_.add_all(deferred(entry, operation, inputs, context_), given);
  }
}

}  // namespace tract::onnx
