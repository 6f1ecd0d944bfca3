#include "tf/graph/export/encode.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cstring>

#include "core/base/limits.h"
#include "proto/graph.pb.h"
#include "tf/graph/control/function_library.h"
#include "tf/graph/export/op_signature.h"
#include "tf/graph/export/size_limit.h"
#include "tf/graph/files/tensor_proto.h"

namespace tract::tf {
namespace {

// Before this version, a Placeholder's empty shape means an unknown one.
constexpr int kFirstVersionWithScalars = 22;

// A list may stop early: its last value stands for the rest.
bool encode_as_one_value(const Tensor& value, pb::TensorProto& proto) {
  const size_t width = size_of(value.type());
  const std::byte* bytes = value.unaligned_data();
  if (value.size() == 0 || std::memcmp(bytes, bytes + width, value.byte_size() - width) != 0) return false;
  switch (value.type()) {
    case Type::F32: proto.add_float_val(value.values<float>()[0]); return true;
    case Type::F64: proto.add_double_val(value.values<double>()[0]); return true;
    case Type::I32: proto.add_int_val(value.values<int32_t>()[0]); return true;
    case Type::I64: proto.add_int64_val(value.values<int64_t>()[0]); return true;
    case Type::Bool: proto.add_bool_val(value.values<bool>()[0]); return true;
    default: return false;
  }
}

void encode_tensor(const Tensor& value, pb::TensorProto& proto) {
  proto.set_dtype(pb::DataType(encode_type(value.type())));
  pb::TensorShapeProto& shape = *proto.mutable_tensor_shape();
  for (const int64_t size : value.shape()) shape.add_dim()->set_size(size);
  if (value.type() == Type::String) {
    for (const std::string& text : value.values<std::string>()) proto.add_string_val(text);
  } else if (!encode_as_one_value(value, proto)) {
    proto.set_tensor_content(value.unaligned_data(), value.byte_size());
  }
}

void set_entry(pb::NameEntry& entry, const std::string& key, const std::string& value) {
  entry.set_key(key);
  entry.set_value(value);
}

void set_argument(pb::OpDef::ArgDef& argument, const std::string& name, DataType type) {
  if (type == 0) fail("the type of a value that a branch or a loop takes or gives is not known");
  argument.set_name(name);
  argument.set_type(pb::DataType(type));
}

}  // namespace

Encoder::Encoder(const GraphFile* file)
    : file_(file),
      graph_(std::make_unique<pb::GraphDef>()),
      producer_(std::max(file ? file->graph->versions().producer() : 0, kFirstVersionWithScalars)) {}

Encoder::~Encoder() = default;

std::string Encoder::add_function(NodeList nodes, const Wires& results, const std::vector<uint32_t>& effects,
                                  bool is_stateful) {
  for (const Wire result : results) nodes.need(result.node);
  for (const uint32_t effect : effects) nodes.need(effect);
  nodes.settle_names([](const std::string& name) { return name.starts_with("result_") && name.ends_with("_out"); });

  pb::FunctionDef function;
  pb::OpDef& signature = *function.mutable_signature();
  std::string name = fmt::format("tract_body_{}", graph_->library().function_size());
  while (file_has_function(name)) name += "_";
  signature.set_name(name);
  signature.set_is_stateful(is_stateful);
  for (const NodeList::Entry& entry : nodes.entries) {
    if (entry.op == NodeList::kArgument) {
      set_argument(*signature.add_input_arg(), entry.name, entry.types[0]);
    } else if (entry.is_needed) {
      encode(nodes, entry, true, *function.add_node_def());
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const std::string key = fmt::format("result_{}_out", i);
    set_argument(*signature.add_output_arg(), key, nodes.type(results[i]));
    set_entry(*function.add_ret(), key, nodes.name_in_function(results[i]));
  }
  for (const uint32_t effect : effects) {
    signature.add_control_output(nodes.entries[effect].name);
    set_entry(*function.add_control_ret(), nodes.entries[effect].name, nodes.entries[effect].name);
  }
  *graph_->mutable_library()->add_function() = std::move(function);
  return name;
}

void Encoder::add_graph(const NodeList& nodes) {
  size_t content = 0;
  for (const NodeList::Entry& entry : nodes.entries) {
    pb::TensorProto one_value;
    const bool is_copied = entry.is_needed && entry.value && is_plain(entry.value.type());
    if (is_copied && !encode_as_one_value(entry.value, one_value)) content += entry.value.byte_size();
  }
  require_writable(content, Encoding::Binary);  // before the copies are made
  for (const NodeList::Entry& entry : nodes.entries) {
    if (entry.is_needed) encode(nodes, entry, false, *graph_->add_node());
  }
}

void Encoder::encode(const NodeList& nodes, const NodeList::Entry& entry, bool is_in_function, pb::NodeDef& node) {
  node.set_name(entry.name);
  node.set_op(entry.op);
  for (const Wire input : entry.inputs) {
    node.add_input(is_in_function ? nodes.name_in_function(input)
                                  : tensor_name(nodes.entries[input.node].name, input.port));
  }
  for (const uint32_t awaited : entry.after) node.add_input("^" + nodes.entries[awaited].name);
  const auto add_attr = [&](const std::string& key) {
    pb::AttrEntry& attr = *node.add_attr();
    attr.set_key(key);
    return attr.mutable_value();
  };
  AttrList attrs = entry.attrs;
  std::ranges::stable_sort(attrs, {}, &Attr::key);
  for (const Attr& attr : attrs) *add_attr(attr.key) = *attr.value;
  if (entry.value) encode_tensor(entry.value, *add_attr("value")->mutable_tensor());
  adopt(node);
}

bool Encoder::file_has_function(const std::string& name) const { return file_ && file_->index->library().has(name); }

// Makes a node independent of the old file.
void Encoder::adopt(pb::NodeDef& node) {
  const OpSignature* signature = find_signature(node.op());
  if (signature && signature->retired_in) producer_ = std::min(producer_, *signature->retired_in - 1);
  adopt_function(node.op());
  for (pb::AttrEntry& attr : *node.mutable_attr()) adopt(*attr.mutable_value());
}

void Encoder::adopt(pb::AttrValue& value) {
  const auto restore = [&](pb::TensorProto& tensor) {
    if (tensor.content_size() > 0 && tensor.content_offset() < file_->bytes.bytes.size()) {
      tensor.set_tensor_content(std::string(file_->bytes.bytes.substr(tensor.content_offset(), tensor.content_size())));
    }
    tensor.clear_content_offset();
    tensor.clear_content_size();
  };
  const auto follow = [&](pb::NameAttrList& function) {
    adopt_function(function.name());
    for (pb::AttrEntry& attr : *function.mutable_attr()) adopt(*attr.mutable_value());
  };
  if (value.has_tensor()) restore(*value.mutable_tensor());
  if (value.has_func()) follow(*value.mutable_func());
  if (!value.has_list()) return;
  std::ranges::for_each(*value.mutable_list()->mutable_tensor(), restore);
  std::ranges::for_each(*value.mutable_list()->mutable_func(), follow);
}

void Encoder::adopt_function(const std::string& name) {
  if (file_has_function(name) && adopted_functions_.insert(name).second) pending_functions_.push_back(name);
}

std::string Encoder::finish(Encoding encoding) {
  while (!pending_functions_.empty()) {
    pb::FunctionDef& function = *graph_->mutable_library()->add_function();
    function = *file_->index->library().definition(pending_functions_.back());
    pending_functions_.pop_back();
    for (pb::NodeDef& node : *function.mutable_node_def()) adopt(node);
  }
  graph_->mutable_versions()->set_producer(producer_);

  require_memory(require_writable(graph_->ByteSizeLong(), encoding), "the written graph");
  if (encoding == Encoding::Binary) return graph_->SerializeAsString();
  google::protobuf::TextFormat::Printer printer;
  printer.SetHideUnknownFields(true);
  std::string text;
  if (!printer.PrintToString(*graph_, &text)) fail("the graph cannot be written as text");
  return text;
}

}  // namespace tract::tf
