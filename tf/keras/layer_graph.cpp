#include "tf/keras/layer_graph.h"

#include <algorithm>

#include "core/base/error.h"

namespace tract::keras {
namespace {

/// Models that call each other twice double the work at each level.
constexpr size_t kMaxCalls = 200'000, kMaxNameBytes = 64 << 20;

size_t count_calls(const Layer& layer) {
  std::vector<size_t> of_part;
  for (const Layer& part : layer.parts) of_part.push_back(count_calls(part));
  size_t count = 1;
  for (const Call& call : layer.calls) count += of_part[call.layer] + call.inputs.size() / 16;
  for (size_t part = 0; layer.calls.empty() && part < of_part.size(); ++part) count += of_part[part];
  if (count > kMaxCalls) fail("it is too large: the limit is {} calls of layers", kMaxCalls);
  return count;
}

// For each layer, the call that has its plain name: one that gives an output of the model, or else its first.
std::vector<uint32_t> plainly_named_calls(const Layer& model) {
  std::vector<uint32_t> numbers(model.parts.size());
  for (auto output = model.outputs.rbegin(); output != model.outputs.rend(); ++output)
    numbers[model.calls[output->call].layer] = model.calls[output->call].number;
  return numbers;
}

}  // namespace

LayerGraph::LayerGraph(const Layer& model) {
  count_calls(model);
  outputs = add_calls(model, nullptr);
}

std::string_view LayerGraph::unique_name(std::string name) {
  // A layer of Keras 2 may have a slash in its name, and so meet one of a nested model.
  while (!by_name_.emplace(names_.emplace_back(name), 0).second) {
    name += '_';
    if ((name_bytes_ += name.size()) > kMaxNameBytes) break;
  }
  if ((name_bytes_ += name.size()) > kMaxNameBytes) fail("it is too large: the names of its layers pass 64 MiB");
  return names_.back();
}

TensorId LayerGraph::read(uint32_t node, const CallOutput& source) {
  LayerNode& producer = nodes_[node];
  producer.ports_read = std::max(producer.ports_read, source.port + 1);
  if (source.declared.type) {
    producer.declared.resize(producer.ports_read);
    producer.declared[source.port] = source.declared;
  }
  return {node, source.port};
}

std::vector<TensorId> LayerGraph::add_calls(const Layer& model, const LayerNode* caller) {
  std::vector<std::vector<TensorId>> given(model.calls.size());
  if (caller) {
    const std::vector<ModelArgument> arguments =
        model_arguments(model, caller->call->arguments, caller->call->keywords);
    for (size_t i = 0; i < arguments.size(); ++i) {
      given[model.inputs[i]] = {caller->arguments.at(arguments[i].tensor)};
      if (arguments[i].mask) given[model.inputs[i]].push_back(caller->arguments.at(*arguments[i].mask));
    }
  }
  const std::string scope = caller ? std::string(caller->name) + "/" : "";
  const std::vector<uint32_t> plain = plainly_named_calls(model);
  std::vector<uint32_t> ids;
  for (const Call& call : model.calls) {
    const Layer& layer = model.parts[call.layer];
    LayerNode node = {{.op = layer.stored_class, .inputs = given[ids.size()]}, &layer, &call};
    node.name =
        unique_name(scope + layer.name + (call.number == plain[call.layer] ? "" : fmt::format("@{}", call.number)));
    if (caller) node.path = caller->path;
    node.path.emplace_back(layer.name, call.number);
    if (!caller && layer.class_name == "InputLayer") node.role = NodeRole::Input;
    for (const CallOutput& source : call.inputs) node.inputs.push_back(read(ids[source.call], source));
    if (layer.is_model()) {
      node.is_inlined_call = true;
      node.arguments = node.inputs;
      node.inputs = add_calls(layer, &node);
    }
    ids.push_back(by_name_[node.name] = uint32_t(nodes_.size()));
    nodes_.push_back(std::move(node));
  }
  for (size_t i = 0; !caller && i < model.inputs.size(); ++i) inputs.push_back({ids[model.inputs[i]]});
  std::vector<TensorId> results;
  for (const CallOutput& output : model.outputs) results.push_back(read(ids[output.call], output));
  return results;
}

}  // namespace tract::keras
