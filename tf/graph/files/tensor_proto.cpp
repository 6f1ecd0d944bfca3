#include "tf/graph/files/tensor_proto.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "proto/graph.pb.h"

namespace tract::tf {
namespace {

constexpr std::pair<pb::DataType, Type> kTypes[] = {
    {pb::DT_FLOAT, Type::F32},       {pb::DT_DOUBLE, Type::F64},       {pb::DT_HALF, Type::F16},
    {pb::DT_BFLOAT16, Type::BF16},   {pb::DT_INT8, Type::I8},          {pb::DT_INT16, Type::I16},
    {pb::DT_INT32, Type::I32},       {pb::DT_INT64, Type::I64},        {pb::DT_UINT8, Type::U8},
    {pb::DT_UINT16, Type::U16},      {pb::DT_UINT32, Type::U32},       {pb::DT_UINT64, Type::U64},
    {pb::DT_BOOL, Type::Bool},       {pb::DT_STRING, Type::String},    {pb::DT_COMPLEX64, Type::C64},
    {pb::DT_COMPLEX128, Type::C128}, {pb::DT_QINT8, Type::QI8},        {pb::DT_QINT16, Type::QI16},
    {pb::DT_QINT32, Type::QI32},     {pb::DT_QUINT8, Type::QU8},       {pb::DT_QUINT16, Type::QU16},
    {pb::DT_VARIANT, Type::Variant}, {pb::DT_RESOURCE, Type::Variant},
};

template <class T>
Tensor as_vector(const google::protobuf::RepeatedField<T>& field, Type type = type_of<T>()) {
  return Tensor::borrow(type, {int64_t(field.size() * sizeof(T) / size_of(type))}, field.data());
}

// The values that are listed, which may be fewer than the elements.
Tensor listed_values(const pb::TensorProto& proto, Type type) {
  switch (type) {
    case Type::Bool: return as_vector(proto.bool_val());
    case Type::F16:
    case Type::BF16: return as_vector(proto.half_val()).cast(Type::U16).reinterpreted(type, {proto.half_val_size()});
    case Type::F32: return as_vector(proto.float_val());
    case Type::F64: return as_vector(proto.double_val());
    case Type::I64: return as_vector(proto.int64_val());
    case Type::U32: return as_vector(proto.uint32_val());
    case Type::U64: return as_vector(proto.uint64_val());
    case Type::C64: return as_vector(proto.scomplex_val(), type);
    case Type::C128: return as_vector(proto.dcomplex_val(), type);
    case Type::String:
      return Tensor::of<std::string>({proto.string_val_size()}, {proto.string_val().begin(), proto.string_val().end()});
    default: return as_vector(proto.int_val()).cast(type);
  }
}

Tensor from_list(const pb::TensorProto& proto, Type type, const Shape& shape) {
  const Tensor listed = listed_values(proto, type);
  if (listed.size() == 0) return Tensor::zeros(type, shape);
  Tensor tensor(type, shape);
  if (listed.size() > tensor.size() && tensor.size() > 0) {
    fail("its constant has {} values for the shape {}", listed.size(), to_string(shape));
  }
  if (type == Type::String)
    require_memory(checked_mul(tensor.size(), int64_t(listed.values<std::string>().back().size())), "its constant");
  const int64_t count = std::min(listed.size(), tensor.size());
  copy_elements(tensor, 0, listed, 0, count);
  // If fewer values are listed than there are elements, the last one is repeated.
  for (int64_t done = count; done < tensor.size(); done += done - count + 1) {
    copy_elements(tensor, done, tensor, count - 1, std::min(done - count + 1, tensor.size() - done));
  }
  return tensor;
}

// All the lengths as varints, then all the strings.
Tensor from_string_content(std::string_view content, const Shape& shape) {
  if (volume(shape) > int64_t(content.size())) fail("its constant has too few bytes for {}", to_string(shape));
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(content.data()), int(content.size()));
  Tensor tensor(Type::String, shape);
  std::vector<uint32_t> lengths(tensor.size());
  bool intact = std::ranges::all_of(lengths, [&](uint32_t& length) { return stream.ReadVarint32(&length); });
  for (size_t i = 0; i < lengths.size(); ++i) {
    intact = intact && stream.ReadString(&tensor.mutable_values<std::string>()[i], int(lengths[i]));
  }
  if (!intact) fail("its constant has too few bytes for its strings");
  return tensor;
}

}  // namespace

Type decode_type(int data_type) {
  constexpr int kReferenceOffset = 100;
  for (const auto& [number, type] : kTypes) {
    if (number == data_type || number + kReferenceOffset == data_type) return type;
  }
  fail("tract does not support the type {} ({})", pb::DataType_Name(pb::DataType(data_type)), data_type);
}

int encode_type(Type type) { return std::ranges::find(kTypes, type, &std::pair<pb::DataType, Type>::second)->first; }

std::optional<Dims> decode_shape(const pb::TensorShapeProto& shape) {
  if (shape.unknown_rank()) return std::nullopt;
  if (shape.dim_size() > kMaxRank) fail("a shape has rank {}, and the limit is {}", shape.dim_size(), kMaxRank);
  Dims dims;
  for (const auto& dim : shape.dim()) dims.push_back(dim.size() < 0 ? Dim() : Dim(dim.size()));
  return dims;
}

Tensor decode_tensor(const pb::TensorProto& proto, const FileBytes& file) {
  const Type type = decode_type(proto.dtype());
  if (type == Type::Variant) fail("tract does not support constants that hold lists or resources");
  Shape shape;
  for (const auto& dim : proto.tensor_shape().dim()) shape.push_back(dim.size());
  const bool is_in_file = proto.content_size() > 0 && proto.content_offset() < file.bytes.size();
  const std::string_view content =
      is_in_file ? file.bytes.substr(proto.content_offset(), proto.content_size()) : proto.tensor_content();
  if (content.empty()) return from_list(proto, type, shape);
  if (type == Type::String) return from_string_content(content, shape);
  if (const size_t needed = checked_mul(volume(shape), int64_t(size_of(type))); content.size() != needed) {
    fail("its constant {}{} needs {} bytes and has {}", name_of(type), to_string(shape), needed, content.size());
  }
  if (is_in_file) return Tensor::in_file(type, shape, file, proto.content_offset());
  Tensor tensor(type, shape);
  tensor.assign(Tensor::borrow(type == Type::Bool ? Type::U8 : type, shape, content.data()));
  return tensor;
}

}  // namespace tract::tf
