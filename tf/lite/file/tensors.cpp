#include "tf/lite/file/tensors.h"

#include <algorithm>
#include <cmath>

#include "core/base/checked.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "tf/lite/file/sparse.h"

namespace tract::lite {
namespace {

// The bits of one element, where several share a byte. Otherwise 0.
int packed_bits(fb::TensorType type) {
  return type == fb::TensorType::INT4 || type == fb::TensorType::UINT4 ? 4 : type == fb::TensorType::INT2 ? 2 : 0;
}

// The first element is in the lowest bits.
Tensor unpacked(std::string_view bytes, int bits, Type type, Shape shape) {
  Tensor values(type, std::move(shape));
  const int per_byte = 8 / bits, sign = type == Type::I8 ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < values.size(); ++i) {
    const int field = uint8_t(bytes[i / per_byte]) >> (i % per_byte * bits) & ((1 << bits) - 1);
    values.mutable_data()[i] = std::byte((field ^ sign) - sign);
  }
  return values;
}

// A count, then the offset of each string and of the end, all as i32.
Tensor strings_in(std::string_view bytes, Shape shape) {
  const auto word = [&](size_t position) {
    int32_t value = 0;
    if (bytes.size() / sizeof value <= position) fail("its strings are truncated");
    std::memcpy(&value, bytes.data() + position * sizeof value, sizeof value);
    return value;
  };
  if (word(0) != volume(shape)) fail("it holds {} strings, and its shape is {}", word(0), to_string(shape));
  word(size_t(word(0)) + 1);
  Tensor strings(Type::String, std::move(shape));
  for (int64_t i = 0; i < strings.size(); ++i) {
    const int32_t begin = word(i + 1), end = word(i + 2);
    if (begin < 0 || end < begin || size_t(end) > bytes.size()) fail("its strings are truncated");
    strings.mutable_values<std::string>()[i] = bytes.substr(begin, end - begin);
  }
  return strings;
}

Tensor stored_elements(const Container& container, fb::TensorType stored, std::string_view bytes, Shape shape) {
  const Type type = element_type(stored);
  if (type == Type::String) return strings_in(bytes, std::move(shape));
  if (!is_plain(type)) fail("it is a constant of a type that only a run can make");
  const int bits = packed_bits(stored);
  const int64_t size = checked_add(checked_mul(volume(shape), bits ? bits : 8 * int64_t(size_of(type))), 7) / 8;
  if (std::ssize(bytes) < size)
    fail("it is {}{}, and its buffer has only {} bytes", name_of(type), to_string(shape), bytes.size());
  if (size == 0) return {type, std::move(shape)};
  if (bits) return unpacked(bytes, bits, type, std::move(shape));
  return Tensor::in_file(type, std::move(shape), container.file, bytes.data() - container.file.bytes.data());
}

}  // namespace

Type element_type(fb::TensorType stored) {
  using enum Type;
  // In the order of the schema.
  static constexpr Type kTypes[] = {F32,  F16, I32,     U8,      I64, String, Bool, I16,  C64, I8, F64,
                                    C128, U64, Variant, Variant, U32, U16,    I8,   BF16, I8,  U8};
  if (size_t(stored) < std::size(kTypes)) return kTypes[size_t(stored)];
  const std::string_view name = fb::EnumNameTensorType(stored);
  fail("tract does not support its type, {}", name.empty() ? fmt::format("number {}", int(stored)) : std::string(name));
}

Fact stored_fact(const fb::Tensor& tensor) {
  Dims dims;
  for (const int64_t size : numbers_of(length_of(tensor.shape_signature()) ? tensor.shape_signature() : tensor.shape()))
    dims.push_back(size < 0 ? Dim() : Dim(size));
  return {element_type(tensor.type()), std::move(dims)};
}

std::optional<ops::Quantisation> quantisation_of(const fb::Tensor& tensor) {
  const fb::QuantizationParameters& stored = or_defaults(tensor.quantization());
  if (length_of(stored.scale()) == 0 || !is_integer(element_type(tensor.type()))) return std::nullopt;
  ops::Quantisation result{element_type(tensor.type()), numbers_of<float>(stored.scale()),
                           numbers_of(stored.zero_point())};
  if (result.is_per_tensor() && result.scale() == 0) return std::nullopt;
  if (!std::ranges::all_of(result.scales, [](float scale) { return std::isfinite(scale) && scale >= 0; }))
    fail("'{}' has a scale that is negative or not finite", text_of(tensor.name()));
  if (result.zero_points.empty()) result.zero_points = {0};
  if (result.zero_points.size() != 1 && result.zero_points.size() != result.scales.size())
    fail("'{}' has not as many zero points as scales", text_of(tensor.name()));
  const auto [least, greatest] = ops::integer_range(size_of(result.type) > 4 ? Type::I32 : result.type);
  if (std::ranges::min(result.zero_points) < least || std::ranges::max(result.zero_points) > greatest)
    fail("'{}' has a zero point that does not fit {}", text_of(tensor.name()), name_of(result.type));
  if (result.is_per_tensor()) return result;

  const Shape shape = numbers_of(tensor.shape());
  // Old files give a depthwise bias the axis of its filter.
  const int64_t axis = shape.size() == 1 ? 0 : stored.quantized_dimension();
  if (axis < 0 || axis >= std::ssize(shape) || shape[axis] != std::ssize(result.scales)) {
    fail("'{}' has {} scales along axis {}, and its shape is {}", text_of(tensor.name()), result.scales.size(), axis,
         to_string(shape));
  }
  result.axis = int(axis - std::ssize(shape));
  return result;
}

Tensor constant_value(const Container& container, const fb::Tensor& tensor) {
  if (tensor.external_buffer() != 0) fail("its value is in another file, which tract does not read");
  const std::string_view bytes = container.buffer(tensor.buffer());
  Shape shape = numbers_of(tensor.shape());
  if (const fb::SparsityParameters* sparsity = tensor.sparsity()) {
    const Ints places = sparse_places(*sparsity, shape);
    return scattered(stored_elements(container, tensor.type(), bytes, {std::ssize(places)}), places, std::move(shape));
  }
  if (bytes.empty() && volume(shape) == 0) return {element_type(tensor.type()), std::move(shape)};
  if (bytes.empty()) fail("it has no value: it is no input, and no operator computes it");
  return stored_elements(container, tensor.type(), bytes, std::move(shape));
}

}  // namespace tract::lite
