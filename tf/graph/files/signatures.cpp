#include "tf/graph/files/signatures.h"

#include <algorithm>

#include "core/base/error.h"
#include "proto/saved_model.pb.h"
#include "tf/graph/attrs.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

using Entries = std::vector<Signature::Entry>;

constexpr std::string_view kDenseShape = "/shape";

// What tract cannot represent stays unknown. It is an error only where a node that has to run meets it.
Fact described_fact(const pb::TensorInfo& info) {
  Fact fact;
  try {
    if (info.has_tensor_shape()) fact.shape = decode_shape(info.tensor_shape());
    if (info.dtype() != pb::DT_INVALID) fact.type = decode_type(info.dtype());
  } catch (const Error&) {
    return {{}, fact.shape};
  }
  return fact;
}

std::string component_suffix(const pb::TensorInfo::CompositeTensor& composite, int index) {
  const int count = composite.components_size();
  const auto kind = composite.type_spec().type_spec_class();
  if (kind == pb::TypeSpecProto::SPARSE_TENSOR_SPEC && count == 3)
    return std::string(index == 0 ? "/indices" : index == 1 ? "/values" : kDenseShape);
  if (kind != pb::TypeSpecProto::RAGGED_TENSOR_SPEC) return fmt::format("/{}", index);
  return index == 0 ? "/values" : count == 2 ? "/row_splits" : fmt::format("/row_splits_{}", index - 1);
}

Entries tensors_of(const pb::SignatureDef::Entry& stored) {
  const std::string& key = stored.key();
  const pb::TensorInfo& info = stored.value();
  const Fact whole = described_fact(info);
  if (info.has_coo_sparse()) {
    const pb::TensorInfo::CooSparse& sparse = info.coo_sparse();
    const Dim rank = whole.shape ? Dim(*whole.rank()) : Dim();
    return {{key + "/indices", sparse.indices_tensor_name(), {Type::I64, Dims{Dim(), rank}}},
            {key + "/values", sparse.values_tensor_name(), {whole.type, Dims{Dim()}}},
            {key + std::string(kDenseShape), sparse.dense_shape_tensor_name(), {Type::I64, Dims{rank}}}};
  }
  if (!info.has_composite_tensor()) return {{key, info.name(), whole}};
  Entries components;
  for (const pb::TensorInfo& component : info.composite_tensor().components()) {
    components.push_back({key + component_suffix(info.composite_tensor(), int(components.size())), component.name(),
                          described_fact(component)});
  }
  return components;
}

// By key, with the components of one value together and in TensorFlow's order.
Entries read_entries(const google::protobuf::RepeatedPtrField<pb::SignatureDef::Entry>& stored) {
  std::map<std::string_view, Entries> by_key;
  for (const auto& entry : stored) by_key[entry.key()] = tensors_of(entry);
  Entries entries;
  for (auto& [key, tensors] : by_key) std::ranges::move(tensors, std::back_inserter(entries));
  return entries;
}

const Signature* choose_signature(const GraphFile& file, const ReadOptions& options) {
  const std::string wanted = options.signature.value_or("serving_default");
  const auto found = std::ranges::find(file.signatures, wanted, &Signature::name);
  if (found != file.signatures.end()) return &*found;
  if (options.signature) return nullptr;
  const bool has_a_default = file.signatures.size() == 1 || (options.takes_any_signature && !file.signatures.empty());
  return has_a_default ? file.signatures.data() : nullptr;
}

const pb::SignatureDef& signature_named(const pb::MetaGraphDef& meta, const std::string& name) {
  return std::ranges::find(meta.signature_def(), name, &pb::MetaGraphDef::SignatureEntry::key)->value();
}

void add_defaults(const pb::SignatureDef& stored, const Entries& inputs, pb::GraphDef& graph) {
  if (stored.defaults().empty()) return;
  std::unordered_map<std::string, pb::NodeDef*> nodes;
  for (pb::NodeDef& node : *graph.mutable_node()) nodes[node.name()] = &node;
  for (const auto& entry : stored.defaults()) {
    const auto input = std::ranges::find(inputs, entry.key(), &Signature::Entry::key);
    const auto found =
        input == inputs.end() ? nodes.end() : nodes.find(input->tensor.substr(0, input->tensor.find(':')));
    if (found == nodes.end() || found->second->op() != "Placeholder") continue;
    pb::NodeDef &placeholder = *found->second, &constant = *graph.add_node();
    std::string name = placeholder.name() + "/default";
    while (!nodes.emplace(name, &constant).second) name += '_';
    constant.set_name(name);
    constant.set_op("Const");
    const auto add_attribute = [&](const char* key) {
      pb::AttrEntry& attribute = *constant.add_attr();
      attribute.set_key(key);
      return attribute.mutable_value();
    };
    add_attribute("dtype")->set_type(entry.value().dtype());
    *add_attribute("value")->mutable_tensor() = entry.value();
    placeholder.set_op("PlaceholderWithDefault");
    placeholder.add_input(name);
  }
}

std::vector<NamedId> resolve_entries(const GraphFile& file, const Entries& entries) {
  std::vector<NamedId> ends;
  for (const Signature::Entry& entry : entries) {
    const std::optional<TensorId> id = file.index->find(entry.tensor);
    if (!id)
      fail("the signature '{}' of '{}' names '{}', which is not in the graph", file.signature, file.path, entry.tensor);
    ends.push_back({entry.key, *id});
  }
  return ends;
}

bool has_default(const GraphFile& file, const NamedId& input) {
  const GraphIndex::Entry* node = &(*file.index)[input.id.node];
  const bool is_optional = node->op == "PlaceholderWithDefault" && node->inputs.size() == 1;
  if (!input.name.ends_with(kDenseShape)) return is_optional;
  // A sparse placeholder's shape is a constant or has a default, with -1 for each size that the caller has to give.
  if (is_optional) node = &(*file.index)[node->inputs[0].node];
  if (node->op != "Const") return is_optional;
  const std::optional<Ints> sizes = Fact::constant(Attrs(*node->def, file.bytes).tensor("value")).ints();
  return !sizes || std::ranges::count(*sizes, -1) == 0;
}

}  // namespace

void read_signatures(pb::MetaGraphDef& meta, const ReadOptions& options, GraphFile& file) {
  for (const auto& entry : meta.signature_def()) {
    if (entry.key().starts_with("__saved_model_")) continue;
    file.signatures.push_back(
        {entry.key(), read_entries(entry.value().inputs()), read_entries(entry.value().outputs())});
  }
  std::ranges::stable_sort(file.signatures, {}, &Signature::name);
  const Signature* chosen = choose_signature(file, options);
  if (!chosen) return;
  file.signature = chosen->name;
  file.is_default_signature = file.signatures.size() == 1 || chosen->name == "serving_default";
  add_defaults(signature_named(meta, chosen->name), chosen->inputs, *meta.mutable_graph_def());
}

void resolve_signature(const pb::MetaGraphDef& meta, GraphFile& file) {
  const auto chosen = std::ranges::find(file.signatures, file.signature, &Signature::name);
  if (chosen == file.signatures.end()) return;
  file.signature_inputs = resolve_entries(file, chosen->inputs);
  file.signature_outputs = resolve_entries(file, chosen->outputs);
  for (const NamedId& input : file.signature_inputs) {
    if (has_default(file, input)) file.optional_inputs.push_back(input.id);
  }
  for (const auto& output : signature_named(meta, chosen->name).outputs()) {
    for (const Signature::Entry& tensor : tensors_of(output)) {
      if (tensor.key != output.key()) file.output_components[output.key()].push_back(tensor.key);
    }
  }
}

}  // namespace tract::tf
