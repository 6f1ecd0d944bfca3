#include "onnx/files/stored_model.h"

#include <algorithm>
#include <cctype>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/ops/array/scatter.h"
#include "proto/in_place.h"
#include "proto/onnx.pb.h"

namespace tract::onnx {
namespace {

enum MessageKind { kModel, kFunction, kGraph, kNode, kAttribute, kTensor };

constexpr proto::PathStep kStepsToContents[] = {
    {kModel, pb::ModelProto::kGraphFieldNumber, kGraph},
    {kModel, pb::ModelProto::kFunctionsFieldNumber, kFunction},
    {kFunction, pb::FunctionProto::kNodeFieldNumber, kNode},
    {kGraph, pb::GraphProto::kNodeFieldNumber, kNode},
    {kGraph, pb::GraphProto::kInitializerFieldNumber, kTensor},
    {kNode, pb::NodeProto::kAttributeFieldNumber, kAttribute},
    {kAttribute, pb::AttributeProto::kGFieldNumber, kGraph},
    {kAttribute, pb::AttributeProto::kTFieldNumber, kTensor},
    {kTensor, pb::TensorProto::kRawDataFieldNumber, proto::PathStep::kContent}};

template <class T>
Tensor borrowed(const google::protobuf::RepeatedField<T>& field, Type type = type_of<T>()) {
  return Tensor::borrow(type, {int64_t(field.size() * sizeof(T) / size_of(type))}, field.data());
}

Tensor listed_values(const pb::TensorProto& stored, Type type) {
  switch (type) {
    case Type::F16:
    case Type::BF16:
      return borrowed(stored.int32_data()).cast(Type::U16).reinterpreted(type, {stored.int32_data_size()});
    case Type::F32:
    case Type::C64: return borrowed(stored.float_data(), type).clone();
    case Type::F64:
    case Type::C128: return borrowed(stored.double_data(), type).clone();
    case Type::I64: return borrowed(stored.int64_data()).clone();
    case Type::U32:
    case Type::U64: return borrowed(stored.uint64_data()).cast(type).owned();
    case Type::String:
      return Tensor::of<std::string>({stored.string_data_size()},
                                     {stored.string_data().begin(), stored.string_data().end()});
    default: return borrowed(stored.int32_data()).cast(type).owned();
  }
}

Shape checked_shape(const google::protobuf::RepeatedField<int64_t>& dims) {
  if (dims.size() > kMaxRank) fail("a tensor has rank {}, and the limit is {}", dims.size(), kMaxRank);
  return {dims.begin(), dims.end()};
}

// One that can be typed after --set. Exporters write "?" and the like for a size that they do not name.
Dim named_dim(std::string name) {
  const auto is_letter = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  if (name == "None" || name == "-1" || std::ranges::none_of(name, is_letter)) return {};
  std::ranges::replace_if(name, std::not_fn(is_letter), '_');
  return Dim::symbol(std::isdigit(uint8_t(name[0])) ? "_" + name : name);
}

}  // namespace

// A model starts with its IR version. A SavedModel has the same first field, but its schema's version is 1.
bool looks_like_onnx(std::string_view bytes) {
  return bytes.size() > 4 && bytes[0] == '\x08' && bytes[1] >= 2 && bytes[1] < 32 &&
         std::string_view("\x12\x1a\x22\x28\x32\x3a\x42").find(bytes[2]) != std::string_view::npos;
}

Type decode_type(int64_t data_type) {
  using enum Type;
  constexpr Type kTypes[] = {F32, U8, I8, U16, I16, I32, I64, String, Bool, F16, F64, U32, U64, C64, C128, BF16};
  constexpr std::string_view kOthers[] = {"float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",
                                          "int4",         "float4e2m1",     "float8e8m0", "uint2",          "int2"};
  if (data_type >= 1 && data_type <= std::ssize(kTypes)) return kTypes[data_type - 1];
  if (data_type > std::ssize(kTypes) && data_type <= std::ssize(kTypes) + std::ssize(kOthers))
    fail("tract does not support the type {}", kOthers[data_type - std::ssize(kTypes) - 1]);
  fail("tract does not support the type numbered {}", data_type);
}

Fact decode_fact(const pb::ValueInfoProto& value) {
  const pb::TypeProto& type = value.type();
  if (type.has_sequence_type() || type.has_map_type() || type.has_optional_type() || type.has_sparse_tensor_type())
    fail("it is a sequence, a map, an optional or a sparse tensor, and tract takes only dense tensors as inputs");
  const pb::TypeProto::Tensor& tensor = type.tensor_type();
  Fact fact;
  if (tensor.elem_type() != 0) fact.type = decode_type(tensor.elem_type());
  if (!tensor.has_shape()) return fact;
  if (tensor.shape().dim_size() > kMaxRank)
    fail("it has rank {}, and the limit is {}", tensor.shape().dim_size(), kMaxRank);
  fact.shape.emplace();
  for (const auto& dim : tensor.shape().dim())
    fact.shape->push_back(dim.has_dim_value() && dim.dim_value() >= 0 ? dim.dim_value() : named_dim(dim.dim_param()));
  return fact;
}

std::string_view canonical_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

StoredModel::StoredModel(FileBytes bytes, const std::string& path)
    : external_data(path), bytes_(std::move(bytes)), proto_(std::make_unique<pb::ModelProto>()) {
  if (bytes_.bytes.size() > kMaxModelFileBytes) fail("it is too large: Protobuf's limit is 2 GiB");
  const proto::ContentPaths paths = {kStepsToContents, pb::TensorProto::kContentOffsetFieldNumber,
                                     pb::TensorProto::kContentSizeFieldNumber};
  if (!proto::parse_in_place(bytes_.bytes, kModel, paths, *proto_) || !proto_->has_graph())
    fail_with_hint("it starts like an ONNX model, but is cut short or damaged", "copy or download it again");
  for (const pb::FunctionProto& function : proto_->functions())
    functions_[{canonical_domain(function.domain()), function.name(), function.overload()}] = &function;
}

StoredModel::~StoredModel() = default;

Tensor StoredModel::tensor(const pb::TensorProto& stored) const {
  const Type type = decode_type(stored.data_type());
  const Shape shape = checked_shape(stored.dims());
  const bool is_external = ExternalData::holds(stored);
  const bool is_in_file = stored.content_size() > 0 && stored.content_offset() < bytes_.bytes.size();
  if (type == Type::String || (!is_external && !is_in_file && stored.raw_data().empty())) {
    const Tensor listed = listed_values(stored, type);
    if (listed.size() != volume(shape))
      fail("its constant has {} values for the shape {}", listed.size(), to_string(shape));
    return listed.reshaped(shape);
  }
  const size_t needed = checked_mul(volume(shape), int64_t(size_of(type)));
  if (is_external) return Tensor::in_file(type, shape, external_data.read(stored, needed), 0);
  const std::string_view content =
      is_in_file ? bytes_.bytes.substr(stored.content_offset(), stored.content_size()) : stored.raw_data();
  if (content.size() != needed)
    fail("its constant {}{} needs {} bytes and has {}", name_of(type), to_string(shape), needed, content.size());
  if (is_in_file) return Tensor::in_file(type, shape, bytes_, stored.content_offset());
  Tensor copy(type, shape);
  copy.assign(Tensor::borrow(type == Type::Bool ? Type::U8 : type, shape, content.data()));
  return copy;
}

Tensor StoredModel::tensor(const pb::SparseTensorProto& stored) const {
  const Tensor values = tensor(stored.values()), indices = tensor(stored.indices());
  const Shape shape = checked_shape(stored.dims());
  // The indices are row-major positions, or coordinates.
  const Shape indexed = indices.rank() == 1 ? Shape{volume(shape)} : shape;
  if (indices.type() != Type::I64 || indices.size() != checked_mul(values.size(), std::ssize(indexed)))
    fail("its sparse constant has {} values and the indices {}", values.size(), Fact::like(indices).to_string());
  Tensor dense = Tensor::zeros(values.type(), shape);
  ops::combine_rows(ops::Combine::Assign, dense, values, ops::flat_positions(indices, values.size(), indexed), 1);
  return dense;
}

const pb::FunctionProto* StoredModel::function_for(const pb::NodeProto& node) const {
  const auto found = functions_.find({canonical_domain(node.domain()), node.op_type(), node.overload()});
  return found == functions_.end() ? nullptr : found->second;
}

}  // namespace tract::onnx
