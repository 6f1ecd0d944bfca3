#include "onnx/files/onnx_file.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "onnx/import/graph_import.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {
namespace {

// Tree ensembles and vocabularies have lists of many thousands.
constexpr int kMaxShownValues = 32;

template <class T, class Field>
AttributeValue shown_list(const Field& values) {
  if (values.size() > kMaxShownValues) return counted(values.size(), "value");
  return std::vector<T>(values.begin(), values.end());
}

AttributeValue shown_value(const pb::AttributeProto& attribute) {
  if (attribute.has_i()) return attribute.i();
  if (attribute.has_f()) return attribute.f();
  if (attribute.has_s()) return attribute.s();
  if (attribute.has_g()) return "a graph of " + counted(attribute.g().node_size(), "node");
  if (attribute.has_t()) return "a tensor " + to_string(Ints(attribute.t().dims().begin(), attribute.t().dims().end()));
  if (attribute.has_sparse_tensor()) return "a sparse tensor";
  if (!attribute.floats().empty()) return shown_list<float>(attribute.floats());
  if (!attribute.strings().empty()) return shown_list<std::string>(attribute.strings());
  return shown_list<int64_t>(attribute.ints());
}

bool is_routine(const pb::AttributeProto& attribute) {
  const std::string& name = attribute.name();
  const auto is_all = [&](int64_t usual) {
    return std::ranges::count(attribute.ints(), usual) == attribute.ints_size();
  };
  if (name == "strides" || name == "dilations") return is_all(1);
  if (name == "pads") return is_all(0);
  if (name == "group") return attribute.i() == 1;
  if (name == "auto_pad") return attribute.s() == "NOTSET";
  if (name == "ceil_mode" || name == "allowzero") return attribute.i() == 0;
  return name == "to" || name == "momentum" || name == "saturate" || attribute.has_g();
}

}  // namespace

OnnxFile::OnnxFile(FileBytes content, const std::string& location)
    : model_(std::make_shared<const StoredModel>(std::move(content), location)), nodes_(model_->proto()) {
  kind = "ONNX model";
  for (const auto& opset : model_->proto().opset_import()) {
    if (canonical_domain(opset.domain()).empty()) kind = fmt::format("ONNX model, opset {}", opset.version());
  }
  for (uint32_t id = 0; id < nodes_.size() && nodes_[id].declaration; ++id) {
    if (nodes_[id].role == NodeRole::Input) signature_inputs.push_back({std::string(nodes_[id].name), {id}});
  }
  std::set<std::string_view> seen;
  for (const pb::ValueInfoProto& output : model_->proto().graph().output()) {
    const std::optional<TensorId> id = nodes_.tensor_called(output.name());
    if (!id) fail("nothing gives its output '{}'", output.name());
    if (seen.insert(output.name()).second) signature_outputs.push_back({output.name(), *id});
  }
}

Fact OnnxFile::declared_fact(const FileNode& input) const {
  return decode_fact(*static_cast<const OnnxNode&>(input).declaration);
}

ImportedGraph OnnxFile::import(const Cut& cut) const { return import_graph(model_, nodes_, cut); }

std::vector<ShownAttribute> OnnxFile::attributes(const FileNode& node) const {
  const pb::NodeProto* operation = static_cast<const OnnxNode&>(node).operation;
  std::vector<ShownAttribute> shown;
  if (!operation) return shown;
  for (const pb::AttributeProto& attribute : operation->attribute())
    shown.push_back({attribute.name(), shown_value(attribute), is_routine(attribute)});
  if (!operation->name().empty()) shown.push_back({"node_name", operation->name(), true});
  if (!canonical_domain(operation->domain()).empty()) shown.push_back({"domain", operation->domain(), true});
  std::ranges::sort(shown, {}, &ShownAttribute::name);
  return shown;
}

std::vector<std::string> OnnxFile::weight_files() const {
  std::set<std::string> paths;
  const auto note = [&](const pb::TensorProto& tensor) {
    try {
      if (ExternalData::holds(tensor)) paths.insert(model_->external_data.path_of(tensor));
    } catch (const Error&) {
      // The node that needs these weights says what is wrong.
    }
  };
  for (std::vector<const pb::GraphProto*> pending = {&model_->proto().graph()}; !pending.empty();) {
    const pb::GraphProto& graph = *pending.back();
    pending.pop_back();
    std::ranges::for_each(graph.initializer(), note);
    for (const pb::NodeProto& node : graph.node()) {
      for (const pb::AttributeProto& attribute : node.attribute()) {
        note(attribute.t());
        if (attribute.has_g()) pending.push_back(&attribute.g());
      }
    }
  }
  return {paths.begin(), paths.end()};
}

}  // namespace tract::onnx
