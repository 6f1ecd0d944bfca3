#include "core/model/named_tensors.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/model/model.h"
#include "core/runtime/runner.h"

namespace tract {
namespace {

// `names` are those of the tensors `ids`. No other name takes the place of one of them.
NameIndex index_names(std::string kind, std::vector<std::string> names, const std::vector<TensorId>& ids,
                      const ModelFile& file, const std::vector<NamedId>& signature) {
  NameIndex index{std::move(kind), std::move(names)};
  std::map<TensorId, size_t> by_id;
  for (size_t i = 0; i < ids.size(); ++i) {
    index.positions.emplace(index.names[i], i);
    by_id.emplace(ids[i], i);
  }
  for (const auto& [key, id] : signature) {
    if (by_id.contains(id)) index.positions.emplace(key, by_id[id]);
  }
  for (const auto& [id, position] : by_id) {
    const std::string_view node = file.nodes()[id.node].name;
    if (id.iteration != TensorId::kWhole) continue;
    for (const std::string& name : {std::string(node), file.short_name(node)}) {
      index.positions.emplace(fmt::format("{}:{}", name, id.port), position);
      if (id.port == 0) index.positions.emplace(name, position);
    }
  }
  return index;
}

std::vector<std::string> names_of(const std::vector<NamedOutlet>& outlets) {
  std::vector<std::string> names;
  for (const NamedOutlet& outlet : outlets) names.push_back(outlet.name);
  return names;
}

bool is_optional(const ModelFile& file, TensorId id) {
  return file.nodes()[id.node].role == NodeRole::OptionalInput || std::ranges::count(file.optional_inputs, id) > 0;
}

// No tensor unless the default is a constant.
Tensor default_value(const Model& model, TensorId id) {
  if (!is_optional(*model.file, id)) return {};
  ModelOptions request;
  request.outputs = {model.file->nodes().name_of(id)};
  request.maps_files = model.options.maps_files;
  try {
    Model alone(model.file, request);
    if (!alone.feeds.empty()) return {};
    alone.analyse();
    const auto is_pure = [&](NodeId node) { return alone.graph.node(node).op->purity() == Purity::Pure; };
    return std::ranges::all_of(alone.graph.order(), is_pure) ? run_once(alone.graph, {})[0] : Tensor();
  } catch (const Error&) {
    return {};  // the model was cut there, perhaps because tract cannot run what gives the default
  }
}

}  // namespace

NameIndex NameIndex::of_inputs(const Model& model) {
  std::vector<TensorId> ids;
  for (const Model::Input& input : model.feeds) ids.push_back(input.id);
  return index_names("input", names_of(model.graph.inputs()), ids, *model.file, model.file->signature_inputs);
}

NameIndex NameIndex::of_outputs(const Model& model) {
  return index_names("output", names_of(model.graph.outputs()), model.output_ids(), *model.file,
                     model.file->signature_outputs);
}

std::optional<size_t> NameIndex::find(std::string_view name) const {
  if (const auto found = positions.find(name); found != positions.end()) return found->second;
  std::optional<size_t> only;
  for (const auto& [other, position] : positions) {
    if (!ends_with_parts(other, name)) continue;
    if (only.value_or(position) != position) return std::nullopt;
    only = position;
  }
  return only;
}

size_t NameIndex::at(std::string_view name) const {
  if (const std::optional<size_t> position = find(name)) return *position;
  std::set<std::string> candidates;
  for (const auto& [other, position] : positions) {
    if (ends_with_parts(other, name)) candidates.insert(names[position]);
  }
  if (!candidates.empty()) throw UsageError(describe_ambiguity(name, {candidates.begin(), candidates.end()}));
  fail<UsageError>("'{}' is not an {} of the model; {}", name, kind, suggest(name, names));
}

std::vector<NamedTensor> NamedOutputs::owned() const {
  std::vector<NamedTensor> outputs;
  for (size_t i = 0; i < tensors_->size(); ++i) outputs.push_back({index_->names[i], (*tensors_)[i].owned()});
  return outputs;
}

InputOrder::InputOrder(const Model& model) : index_(NameIndex::of_inputs(model)) {
  const ModelFile& file = *model.file;
  for (const Model::Input& input : model.feeds) defaults_.push_back(default_value(model, input.id));
  std::vector<std::string> names;
  std::vector<TensorId> ids;
  for (const ImportedNode& node : model.nodes) {
    if (node.entry->role != NodeRole::OptionalInput) continue;
    const std::optional<TensorId> id = file.nodes().find(node.entry->name);
    if (!id || model.is_fed(*id)) continue;
    names.emplace_back(node.entry->name);
    ids.push_back(*id);
  }
  not_offered_ = index_names("input", std::move(names), ids, file, file.signature_inputs);
}

void InputOrder::arrange(const NamedInputs& inputs, Tensors& ordered) const {
  const Tensor none;
  ordered.resize(defaults_.size());
  std::ranges::fill(ordered, none);  // by copy, which keeps the memory of each shape
  for (const auto& [name, value] : inputs) {
    if (!index_.positions.contains(name) && not_offered_.find(name) &&
        (not_offered_.positions.contains(name) || !index_.find(name))) {
      fail_with_hint<UsageError>(
          fmt::format("'{}' is an optional input, and the model was loaded with its default", name),
          "to give it values, name it in ModelOptions::offered");
    }
    const size_t position = index_.at(name);
    if (ordered[position]) fail<UsageError>("the input '{}' is given under two names", index_.names[position]);
    ordered[position] = value;
  }
  for (size_t i = 0; i < ordered.size(); ++i) {
    if (!ordered[i]) ordered[i] = defaults_[i];
    if (!ordered[i]) fail<UsageError>("the input '{}' has no value", index_.names[i]);
  }
}

}  // namespace tract
